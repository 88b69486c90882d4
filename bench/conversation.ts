// Usage: npx jiti bench/conversation.ts [MODEL.gguf | hf:URI]
// Holds a six-turn conversation with the embedded model and the shipped skills, against loopback stand-ins.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { AIMessage, type BaseMessage, type ToolCall, ToolMessage } from "@langchain/core/messages";
import envPaths from "env-paths";
import { createSkillAgent } from "../src/index.js";
import { EmbeddedChatModel } from "../src/models/embedded/embedded-model.js";
import { messageOf } from "../src/util/errors.js";
import { startAmap } from "../tests/support/stand-ins/amap.js";
import { startOpenMeteo } from "../tests/support/stand-ins/open-meteo.js";

const TURN_SECONDS = 300;
/** Small models repeat themselves up to whatever limit there is. */
const ANSWER_TOKENS = 200;

interface Outcome {
  /** Every call of the turn, with its result if it succeeded. */
  calls: (ToolCall & { result?: string })[];
  answer: string;
  before: string[];
  loaded: string[];
}

const succeeded = ({ calls }: Outcome, name: string): Outcome["calls"] =>
  calls.filter((call) => call.name === name && call.result !== undefined);
const reported = (turn: Outcome, celsius: string): boolean =>
  succeeded(turn, "weather_query").some(({ result }) => result?.includes(celsius)) && turn.answer.includes(celsius);

const turns: [prompt: string, isRight: (turn: Outcome) => boolean][] = [
  ["加载技能 weather_query", ({ loaded }) => loaded.join() === "weather-query"],
  ["请查询北京天气", (turn) => reported(turn, "21.5")],
  ["那上海的天气呢？", (turn) => reported(turn, "24.8") && !turn.calls.some(({ name }) => name === "load_skill")],
  ["加载技能 gaode_navigation", ({ loaded }) => loaded.includes("gaode-navigation")],
  [
    "请帮我规划从北京到上海的导航路线",
    (turn) =>
      succeeded(turn, "maps_geo").length >= 2 &&
      turn.calls.some(
        ({ name, args, result }) =>
          name.startsWith("maps_direction_") && result && /^116\./.test(args.origin) && /^121\./.test(args.destination),
      ),
  ],
  [
    "加载技能 unknown_skill",
    // Leaving the state alone is not enough: a model that does nothing at all would pass.
    ({ before, loaded, answer }) =>
      before.join() === loaded.join() &&
      /不存在|没有|找不到|未找到|无法|not (found|exist|available)|no (such )?skill/i.test(answer),
  ],
];

function callsIn(messages: BaseMessage[]): Outcome["calls"] {
  const results = messages.filter(ToolMessage.isInstance).filter(({ status }) => status !== "error");
  return messages
    .filter(AIMessage.isInstance)
    .flatMap((message) => message.tool_calls ?? [])
    .map((call) => ({ ...call, result: results.find((result) => result.tool_call_id === call.id)?.text }));
}

const home = mkdtempSync(join(tmpdir(), "skillgate-bench-"));
const services = [await startOpenMeteo(), await startAmap()];
Object.assign(process.env, { SKILLGATE_HOME: home }, ...services.map(({ env }) => env));
const cacheFolder = envPaths("skillgate", { suffix: "" }).cache;
const model = new EmbeddedChatModel({ source: process.argv[2], cacheFolder, maxTokens: ANSWER_TOKENS, seed: 1 });
const agent = await createSkillAgent({ model, skills: [fileURLToPath(new URL("../skills", import.meta.url))] });
try {
  await model.prepare();
  const configurable = { thread_id: "bench" };
  let [score, seen, before] = [0, 0, [] as string[]];
  for (const [prompt, isRight] of turns) {
    const started = Date.now();
    const signal = AbortSignal.timeout(TURN_SECONDS * 1000);
    const error = await agent
      .invoke({ messages: [{ role: "user", content: prompt }] }, { configurable, signal })
      .then(() => undefined, messageOf);
    const { messages, loadedSkills: loaded = [] } = (await agent.getState({ configurable })).values;
    const calls = callsIn(messages.slice(seen));
    const answer = error ? "" : messages.at(-1).text;
    const right = !error && isRight({ calls, answer, before, loaded });
    [score, seen, before] = [score + Number(right), messages.length, loaded];
    const called = calls.map(({ name, args }) => `${name}(${JSON.stringify(args)})`);
    const seconds = Math.round((Date.now() - started) / 1000);
    console.log(JSON.stringify({ prompt, right, seconds, called, loaded, answer: answer.slice(0, 200), error }));
  }
  console.log(`${score} of ${turns.length} turns right`);
} finally {
  await agent.close();
  await Promise.all([model, ...services].map((resource) => resource.close()));
  rmSync(home, { recursive: true, force: true });
}
