import { appendFileSync, cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { testEvals } from "skillgate/testing";
import { expect, test, vi } from "vitest";
import { runEvals } from "../../src/authoring/evals/run-evals.js";
import { loadConfig } from "../../src/config/config.js";
import { sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { doing, load, reasonsOf, shop, standInModel } from "../support/eval-skills.js";
import { skillFile, tempFolder } from "../support/files.js";
import { lacks } from "../support/programs.js";

const secret = "sk-shop-1234567890";
const cases = [
  {
    id: "quote",
    prompt: doing(load("shop"), "quote", ["read_file", { path: "quote.txt" }]),
    expect_tools: ["quote", "price", "read_file"],
    expect_files: ["quote.txt"],
    assertions: ["It is good"],
    turns: [{ prompt: doing("order"), expect_tools: [{ name: "order", ok: false }] }],
  },
  { id: "retried", prompt: doing(load("shop"), "price"), inject: { price: [{ timeout: true }] }, files: "evals/a.txt" },
  { id: "cut", prompt: doing(load("shop"), ["price", "{"], "price"), max_steps: 2 },
];
let recorded;

async function record() {
  await standInModel();
  vi.stubEnv("SHOP_KEY", secret);
  const { root, run } = shop(cases, { "shop/evals/a.txt": "a\nb\n", "shop/references/a.md": "a\n" });
  recorded = { root, report: await run({ record: true }) };
}

/** A copy of the recorded catalog in another folder, with nothing to reach a model by. */
async function elsewhere() {
  if (!recorded) await record();
  vi.stubEnv("OPENAI_BASE_URL", "http://127.0.0.1:9");
  const root = tempFolder();
  cpSync(recorded.root, root, { recursive: true });
  const edit = (file, change) => writeFileSync(join(root, file), change(readFileSync(join(root, file), "utf8")));
  return { root, edit, replay: () => runEvals(loadConfig({ skills: [root] }), { replay: true }) };
}

test("a replay gives the recorded result, in another folder with CRLF line ends", async () => {
  const { edit, replay } = await elsewhere();
  for (const file of ["SKILL.md", "tools.mjs", "evals/a.txt", "evals/recording.json", "references/a.md"])
    edit(`shop/${file}`, (text) => text.replaceAll("\n", "\r\n"));
  const report = await replay();
  const gist = ({ cases }) =>
    cases.map(({ verdict, notes, runs: [run] }) => {
      const calls = run.transcript.flatMap(({ call }) => call ?? []);
      return [verdict, notes, run.checks, calls, run.modelCalls, run.inputTokens];
    });
  expect(report).toMatchObject({ passed: 2, failed: 1, model: "stand-in", isReplay: true });
  expect(gist(report)).toEqual(gist(recorded.report));
});

test("a recording has no secret and no path of the machine", async () => {
  const { root } = await elsewhere();
  const text = readFileSync(join(root, "shop/evals/recording.json"), "utf8");
  expect(text).toMatch(/<shop>.*<run>.*\[redacted\]/);
  for (const part of [secret, "stand-in-key", tmpdir()]) expect(text).not.toContain(part);
});

test("nor has a report, though a path is in a URL", async () => {
  await standInModel();
  vi.stubEnv("SHOP_KEY", secret);
  const root = tempFolder({
    "我的 技能/shop/SKILL.md": skillFile("shop"),
    "我的 技能/shop/evals/evals.json": [{ prompt: `${doing(load("shop"), "where")}\n${secret}`, answer_contains: "?" }],
    "我的 技能/shop/tools.mjs": `export default [{ name: "where", description: "W.", readOnly: true,
      parameters: { type: "object" }, run: (_, { skillFolder }) => [skillFolder, encodeURI(skillFolder.replaceAll("\\\\", "/"))] }];`,
  });
  const text = JSON.stringify(await runEvals(loadConfig({ skills: [join(root, "我的 技能")] })));
  expect(text).toContain("<shop>");
  for (const part of [secret, basename(root)]) expect(text).not.toContain(part);
});

test("a run that fails a code check replaces its recording, though its judge errors", async () => {
  let answer = "yes";
  const verdicts = '{"verdicts":[{"id":1,"passed":true}]}';
  await standInModel(
    () => answer,
    () => (answer === "yes" ? verdicts : "Hm."),
  );
  const { run } = shop([{ prompt: "p", kind: "distractor", answer_contains: "yes", assertions: "Good" }]);
  expect(await run({ record: true })).toMatchObject({ passed: 1 });
  answer = "no";
  await run({ record: true });
  expect(await run({ replay: true })).toMatchObject({ failed: 1 });
});

test.each([
  ["shop/SKILL.md", (text) => text.replace("name:", "metadata:\n  include_tools: a\nname:"), "front matter of shop"],
  ["shop/SKILL.md", (text) => text.replace("asked", "told"), "the description of shop changed"],
  ["shop/SKILL.md", (text) => `${text}More.`, "the instructions of shop changed"],
  ["shop/tools.mjs", (text) => text.replace("12", "13"), "the tool code of shop changed"],
  ["shop/references/a.md", () => "b", "other files of shop changed"],
  ["shop/evals/a.txt", () => "c", "the case's files changed"],
  ["shop/evals/evals.json", (text) => text.replace('timeout":true', 'error":"e"'), "the case changed"],
  [
    "shop/evals/recording.json",
    (text) => text.replaceAll('"tea"},"status', '"x"},"status').replaceAll('"tea"},"text', '"x"},"text'),
    "it has nothing for price",
  ],
  ["shop/evals/recording.json", (text) => text.replace('"retried"', '"other"'), "has no recording"],
])("an edit of %s makes it stale (%#)", async (file, change, reason) => {
  const { edit, replay } = await elsewhere();
  edit(file, change);
  const result = (await replay()).cases[1];
  expect(result).toMatchObject({ verdict: "failed", reasons: [expect.stringContaining(reason)] });
});

test("a recording of another version is refused", async () => {
  const { edit, replay } = await elsewhere();
  edit("shop/evals/recording.json", (text) => text.replace('"version":1', '"version":2'));
  await expect(replay()).rejects.toThrow("not a recording of version 1");
});

test("recording one case keeps the others, and a replay runs no tool", async () => {
  await standInModel();
  const order = { prompt: doing(load("shop"), "order"), expect_tools: ["order"] };
  const { run, orders } = shop([
    { id: "a", ...order },
    { id: "b", ...order },
  ]);
  for (const id of ["a", "b"]) await run({ record: true, yes: true, cases: [id], repeat: 2 });
  rmSync(orders);
  const report = await run({ replay: true });
  expect(reasonsOf(report)).toEqual({ a: "", b: "" });
  expect(report.passRate.runs).toBe(4);
  expect(existsSync(orders)).toBe(false);
});

test("testEvals defines a test for each case, which fails as the case does", async () => {
  const { root } = await elsewhere();
  const defined = new Map();
  testEvals((name, _options, run) => defined.set(name, run), join(root, "shop"));
  expect([...defined.keys()]).toEqual(["shop: quote", "shop: retried", "shop: cut"]);
  await defined.get("shop: quote")();
  await expect(defined.get("shop: cut")()).rejects.toThrow("Takes at most 2");
  appendFileSync(join(root, "shop/SKILL.md"), "More.");
  await expect(defined.get("shop: quote")()).rejects.toThrow("The recording is stale");
});

test("a replay's checks see a sub-agent's calls, as the recorded run's did", async () => {
  await standInModel();
  const prompt = doing(load("shop"), ["delegate", { task: doing("quote"), skills: ["shop"] }]);
  const evals = [
    { id: "wanted", prompt, expect_tools: ["delegate", "quote", "price"], expect_files: ["quote.txt"] },
    { id: "forbidden", prompt, forbidden_tools: ["price"] },
  ];
  const { run } = shop(evals, { "shop/SKILL.md": skillFile("shop", undefined, "context: fork") });
  const reasons = reasonsOf(await run({ record: true }));
  expect(reasons).toEqual({ wanted: "", forbidden: expect.stringContaining("price") });
  expect(reasonsOf(await run({ replay: true }))).toEqual(reasons);
});

test.skipIf(lacks("a sandbox", (await sandboxStatus()).ok))("a command is recorded, and replayed", async () => {
  await standInModel();
  const prompt = doing(load("shop"), ["run_command", { command: "echo 42 > out.txt" }]);
  const { run } = shop([{ prompt, expect_tools: ["run_command"], expect_files: ["out.txt"] }], {
    "shop/scripts/a.sh": "",
  });
  expect(reasonsOf(await run({ record: true }))).toEqual({ 1: "" });
  expect(reasonsOf(await run({ replay: true }))).toEqual({ 1: "" });
});
