import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { runEvals } from "../../src/authoring/evals/run-evals.js";
import { loadConfig } from "../../src/config/config.js";
import { startEndpoint } from "./endpoint.js";
import { skillFile, tempFolder } from "./files.js";

const tools = `
import { appendFileSync } from "node:fs";
const item = { type: "object", properties: { item: { type: "string" } }, required: ["item"] };
export default [
  { name: "price", description: "Price.", readOnly: true, retries: 1, lastGoodSeconds: 60, parameters: item,
    run: ({ item }) => ({ item, yuan: 12 }) },
  { name: "order", description: "Order.", idempotent: true, retries: 1, parameters: item,
    run: ({ item }, { skillFolder }) => { appendFileSync(skillFolder + "/../orders.txt", item); return "ordered"; } },
  { name: "quote", description: "Quote.", readOnly: true, parameters: item,
    async run(args, context) {
      const { yuan } = await context.call("price", args);
      await context.writeFile("quote.txt", "QUOTE " + yuan);
      return { yuan, folder: context.skillFolder, file: await context.resolvePath("quote.txt"), key: process.env.SHOP_KEY };
    } },
];
`;

/** A catalog with the skill `shop`, which has these cases, and the skill `bank`. */
export function shop(evals, files = {}) {
  const root = tempFolder({
    "shop/SKILL.md": skillFile("shop"),
    "shop/tools.mjs": tools,
    "shop/evals/evals.json": Array.isArray(evals) ? { skill_name: "shop", evals } : evals,
    "bank/SKILL.md": skillFile("bank"),
    ...files,
  });
  const run = (options = {}) => runEvals(loadConfig({ skills: [root] }), { skill: "shop", ...options });
  return { root, run, orders: join(root, "orders.txt") };
}

/** A prompt that tells `obedient` which calls to make: `"price"` or `["price", { item: "tea" }]`. */
export const doing = (...calls) =>
  JSON.stringify(calls.map((call) => (Array.isArray(call) ? call : [call, { item: "tea" }])));
export const load = (name) => ["load_skill", { name }];

/** A stand-in model that makes the calls that the prompt lists, then repeats the last result. */
export function obedient({ messages }) {
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const done = messages.slice(asked).filter(({ role }) => role === "assistant").length;
  const [line] = messages[asked].content.split("\n");
  const [name, args] = (line.startsWith("[") && JSON.parse(line)[done]) || [];
  return name ? { calls: [{ name, args }] } : `Result: ${messages.at(-1).content}`;
}

export const isForJudge = ({ messages }) => messages[0].content.startsWith("You grade");

/** Points the environment at a stand-in model until the test ends. Its judge passes what says "good". */
export async function standInModel(agent = obedient, judge = passGood) {
  const endpoint = await startEndpoint((body) => (isForJudge(body) ? judge(body) : agent(body)));
  for (const [name, value] of Object.entries(endpoint.env)) vi.stubEnv(name, value);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await endpoint.close();
  });
  return endpoint;
}

function passGood({ messages }) {
  const { assertions } = JSON.parse(messages[1].content);
  const verdicts = assertions.map(({ id, text }) => ({ id, passed: text.includes("good"), reason: "As I see it." }));
  return `<think>{}</think>\n\`\`\`json\n${JSON.stringify({ verdicts })}\n\`\`\``;
}

/** Each case's reasons as one text, by its id: empty if it passed. */
export const reasonsOf = ({ cases }) => Object.fromEntries(cases.map(({ id, reasons }) => [id, reasons.join("\n")]));
