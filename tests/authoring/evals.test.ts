import { existsSync, readFileSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { parseCase } from "../../src/authoring/evals/cases/parse-case.js";
import { readEvals } from "../../src/authoring/evals/cases/read-evals.js";
import { compare, passRate } from "../../src/authoring/evals/pass-rate.js";
import { runEvals } from "../../src/authoring/evals/run-evals.js";
import { Catalog } from "../../src/catalog/catalog.js";
import { loadConfig } from "../../src/config/config.js";
import { SkillgateError } from "../../src/util/errors.js";
import { doing, isForJudge, load, obedient, reasonsOf, shop, standInModel } from "../support/eval-skills.js";
import { skillFile, tempFolder } from "../support/files.js";

const has = (text) => expect.stringContaining(text);
const inShop = (...calls) => doing(load("shop"), ...calls);

describe("reading cases", () => {
  test("takes the shapes that other authors publish, and test_cases/", () => {
    const { cases, problems } = readEvals(
      tempFolder({
        "evals/evals.json": `\uFEFF${JSON.stringify([
          { id: 1, name: "n", prompt: "a", expectations: ["x"], files: null, weight: 2 },
          {
            query: "b",
            should_trigger: false,
            assertions: [
              { id: "i", text: "y" },
              { type: "contains", value: "z" },
            ],
          },
        ])}`,
        "test_cases/one.YAML": "prompt: 你好\r\nkind: Boundary\r\nanswer_contains: 42\r\n",
        "test_cases/many.json": [{ turns: ["c", { prompt: "d" }] }],
      }),
    );
    expect(problems).toEqual([]);
    expect(cases).toMatchObject([
      { id: "1", assertions: ["x"], notes: [has('"weight"')] },
      { id: "2", should_trigger: false, assertions: ["y", '{"type":"contains","value":"z"}'] },
      { id: "many-1", turns: [{ prompt: "c" }, { prompt: "d" }] },
      { id: "one", kind: "boundary", answer_contains: ["42"] },
    ]);
  });

  test.each([
    [{ prompt: "a", expect_tool: ["x"] }, 'Did you mean "expect_tools"'],
    [{ turns: [{ prompt: "a", maxSteps: 1 }] }, 'Did you mean "max_steps"'],
    [{ turns: [{ prompt: "a", inject: {} }] }, "belongs to the case"],
    [{ prompt: "a", kind: "distracter" }, "kind"],
    [{ prompt: "a", expect_tools: [{ name: "x", arguments: {} }] }, "arguments"],
    [{ prompt: "a", answer_matches: "(" }, "Invalid regular expression"],
    [{ prompt: "a", inject: { x: { eror: "e" } } }, "inject.x"],
    [{ prompt: "a", inject: { x: {} } }, "inject.x"],
    [{ prompt: "a", answer_contains: 3.1 }, "in quotes"],
    [{ prompt: "a", forbidden_tools: "maps_*" }, "one whole name"],
    [{ prompt: "a", forbidden_tools: "a，b" }, "one whole name"],
    [{ expected_output: "a" }, 'no "prompt"'],
  ])("refuses %j", (written, message) => {
    expect(() => parseCase(written, "1")).toThrow(message);
  });

  test("refuses a file that would take long to read", () => {
    const folder = tempFolder({
      "test_cases/a.yaml": "- prompt: a\n".repeat(30_000),
      "test_cases/b.json": " ".repeat(5e6),
    });
    expect(readEvals(folder).problems).toMatchObject([{ message: has("0.25 MB") }, { message: has("4 MB") }]);
  });

  test("gives a case or a clear error for any JSON", () => {
    const keys = fc.constantFrom("prompt", "turns", "assertions", "files", "inject", "expect_tools", "kind", "id", "x");
    const property = fc.property(fc.dictionary(keys, fc.jsonValue({ maxDepth: 2 })), (fields) => {
      try {
        expect(parseCase({ prompt: "p", ...fields }, "1").turns.length).toBeGreaterThan(0);
      } catch (error) {
        expect(error).toBeInstanceOf(SkillgateError);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test("a broken case or file errors, and the others run; files stay inside the skill", async () => {
    await standInModel();
    const { root, run } = shop(
      [
        { id: "fine", prompt: inShop(["read_file", { path: "a.txt" }]), files: ["evals/a.txt"], answer_contains: "甲" },
        { id: "fine", prompt: "again" },
        { id: "out", prompt: "x", files: ["../bank/SKILL.md"] },
        { id: "link", prompt: "x", files: ["evals/link/SKILL.md"] },
        { id: "missing", prompt: "x", files: ["evals/b.txt"] },
      ],
      { "shop/evals/a.txt": "甲", "shop/test_cases/bad.json": "{" },
    );
    symlinkSync(join(root, "bank"), join(root, "shop/evals/link"), "junction");
    const report = await run();
    expect(report).toMatchObject({ passed: 1, failed: 0, errored: 5 });
    expect(reasonsOf(report)).toEqual({
      fine: has("Another case has this id"),
      out: has("outside the skill's folder"),
      link: has("outside the skill's folder"),
      missing: has("There is no file evals/b.txt"),
      "test_cases/bad.json": has("JSON"),
    });
    expect(new Catalog(loadConfig({ skills: [root] })).get("shop").files).toEqual([]);
  });
});

test("code checks name what went wrong, and nothing is left in the user's home", async () => {
  const endpoint = await standInModel();
  const report = await shop([
    {
      id: "all",
      prompt: inShop("quote"),
      expect_tools: ["quote", { name: "price", args: { item: "tea" } }],
      forbidden_tools: ["order"],
      max_steps: 3,
      answer_contains: ["YUAN"],
      answer_excludes: ["dollar"],
      answer_matches: "\\d\\d",
      expect_files: ["*.txt"],
    },
    { id: "order", prompt: inShop("quote"), expect_tools: ["price", "quote"] },
    { id: "args", prompt: inShop("price"), expect_tools: [{ name: "price", args: { item: "rice" } }] },
    { id: "inner", prompt: inShop("quote"), forbidden_tools: ["price"] },
    { id: "mistaken", prompt: doing(load("bank")) },
    { id: "distractor", kind: "distractor", prompt: inShop() },
    { id: "answer", prompt: inShop("price"), answer_contains: "13", answer_excludes: "12", expect_files: "a.txt" },
    { id: "turns", prompt: inShop("price"), turns: [{ prompt: "thanks", expect_tools: ["price"] }] },
    { id: "loop", prompt: inShop(...Array(20).fill(["price", { item: "loop" }])), max_steps: 3 },
    { id: "bare", prompt: inShop() },
  ]).run();
  expect(reasonsOf(report)).toEqual({
    all: "",
    order: has("quote was not called at its place"),
    args: has('price was given {"item":"tea"}'),
    inner: has("Does not call price"),
    mistaken: has("Loaded: bank"),
    distractor: has("Does not load shop"),
    answer: expect.stringMatching(/contains "13".*excludes "12".*Writes a.txt/s),
    turns: has("Turn 2: Calls price"),
    loop: has("Takes at most 3"),
    bare: "",
  });
  expect(report.cases.at(-1).notes).toEqual([has("Nothing was checked but")]);
  expect(report.cases[0].runs[0]).toMatchObject({ loadedSkills: ["shop"], modelCalls: 3, inputTokens: 300 });
  expect(endpoint.requests.filter((body) => JSON.stringify(body).includes("loop"))).toHaveLength(3);
  expect(existsSync(process.env.SKILLGATE_HOME)).toBe(false);
});

test("injections pass through argument checks, retries and saved results", async () => {
  await standInModel();
  const price = (ok) => [{ name: "price", ok }];
  const report = await shop([
    { id: "retried", prompt: inShop("price"), inject: { price: [{ error: "down" }] }, expect_tools: price(true) },
    { id: "down", prompt: inShop("price"), inject: { price: { error: "down" } }, expect_tools: price(true) },
    { id: "late", prompt: inShop("price"), inject: { price: { timeout: true } }, answer_contains: "Timed out" },
    { id: "args", prompt: inShop(["price", {}]), inject: { price: { result: 1 } }, expect_tools: price(false) },
    { id: "inner", prompt: inShop("quote"), inject: { price: { result: { yuan: 777 } } }, answer_contains: "777" },
    {
      id: "saved",
      prompt: inShop("price", "price"),
      inject: { price: [null, { error: "a" }, { error: "b" }] },
      answer_contains: '"stale":true',
    },
    {
      id: "built-in",
      prompt: inShop(["read_file", { path: "a" }]),
      files: [{ path: "a", content: "text" }],
      inject: { read_file: { error: "locked" }, prise: { error: "x" } },
      answer_contains: "locked",
    },
  ]).run({ concurrency: 1 });
  expect(report.cases.filter(({ verdict }) => verdict !== "passed")).toMatchObject([
    { id: "down", reasons: [has("price failed 2 times: down")] },
  ]);
  expect(report.cases.at(-1).notes).toEqual([has("Nothing was injected into prise")]);
});

test("a tool that needs approval runs only with yes, also when its injections run out", async () => {
  await standInModel();
  const order = { prompt: inShop("order"), expect_tools: ["order"] };
  const { run, orders } = shop([
    { id: "real", ...order },
    { id: "injected", ...order, inject: { order: { result: "ok" } } },
    { id: "retried", ...order, inject: { order: [{ error: "busy" }] } },
  ]);
  const report = await run();
  expect(reasonsOf(report)).toEqual({ real: has("rejected"), injected: "", retried: has("needs approval") });
  expect(report.cases[0].notes).toEqual([has("--yes")]);
  expect(existsSync(orders)).toBe(false);
  expect(await run({ yes: true })).toMatchObject({ passed: 3 });
  expect(readFileSync(orders, "utf8")).toBe("teatea");
});

test("stand-ins take the place of servers, a loaded neighbour's too, and keep the user's trust", async () => {
  const endpoint = await standInModel();
  const server = { api: { url: `http://127.0.0.1:9/?key=$${"{NO_SUCH_KEY}"}` } };
  const { root, run } = shop(
    {
      stand_in_tools: "evals/tools.json",
      evals: [{ prompt: inShop("stock", "price", load("bank"), "pay"), expect_tools: ["stock", "price", "pay"] }],
    },
    {
      "shop/mcp.json": server,
      "shop/evals/tools.json": [{ name: "stock", readOnly: true, result: { left: 3 } }],
      "bank/mcp.json": server,
      "bank/evals/evals.json": { stand_in_tools: [{ name: "pay", result: "paid" }], evals: [] },
    },
  );
  expect((await run()).cases).toMatchObject([{ verdict: "passed", notes: [has("of shop"), has("of bank")] }]);
  expect(JSON.stringify(endpoint.requests)).not.toContain("NO_SUCH_KEY");
  expect(reasonsOf(await run({ live: true }))[1]).toContain("NO_SUCH_KEY");

  const found = { ...loadConfig({ home: tempFolder() }), namedFolders: { paths: [root], isTrusted: false } };
  expect((await runEvals(found)).cases[0]).toMatchObject({
    verdict: "failed",
    notes: expect.arrayContaining([has("skillgate trust shop")]),
  });
  const catalog = new Catalog(found);
  catalog.trust(catalog.get("shop"));
  expect(await runEvals(found)).toMatchObject({ passed: 1 });
});

test("a tool that allowed-tools approves runs, which is said; a fallback or an inner call still needs yes", async () => {
  await standInModel();
  const files = { "shop/SKILL.md": skillFile("shop", "Sell.", "allowed-tools: order") };
  expect((await shop([{ prompt: inShop("order"), expect_tools: "order" }], files).run()).cases).toMatchObject([
    { verdict: "passed", notes: [has("order really ran")] },
  ]);
  const tools = `const parameters = { type: "object" };
    export default [
      { name: "outer", description: "O.", readOnly: true, parameters, run: (args, { call }) => call("pay", args) },
      { name: "flaky", description: "F.", readOnly: true, parameters, fallback: "pay", run() { throw new Error("x"); } },
      { name: "pay", description: "P.", parameters, run: () => "PAID" },
    ];`;
  const cases = ["outer", "flaky"].map((id) => ({ id, prompt: inShop(id), answer_contains: "PAID" }));
  const { run } = shop(cases, { "shop/tools.mjs": tools });
  expect(reasonsOf(await run())).toEqual({ outer: has("rejected"), flaky: has("rejected") });
  expect(await run({ yes: true })).toMatchObject({ passed: 2 });
});

test("a skill's tool with the name of a built-in one stays its own", async () => {
  await standInModel();
  const tool = `{ name: "read_file", description: "R.", readOnly: true, parameters: { type: "object" }, run: () => "MINE" }`;
  const { run } = shop([{ prompt: inShop("shop_read_file"), answer_contains: "MINE" }], {
    "shop/tools.mjs": `export default [${tool}];`,
  });
  expect(reasonsOf(await run({ record: true }))).toEqual({ 1: "" });
  expect(reasonsOf(await run({ replay: true }))).toEqual({ 1: "" });
});

test("patterns know Chinese and Windows paths, an endless one errors, and a misspelt tool is noted", async () => {
  await standInModel();
  const report = await shop([
    { id: "han", prompt: "你好", kind: "distractor", answer_matches: ["\\p{Script=Han}", "result\\:"] },
    { id: "endless", prompt: `${"a".repeat(60)}!`, answer_matches: "(a+)+$" },
    { id: "windows", prompt: inShop("quote"), expect_files: ".\\quote.txt" },
    { id: "slip", prompt: inShop("price"), forbidden_tools: "prise" },
  ]).run();
  expect(reasonsOf(report)).toEqual({ han: "", endless: has("took more than 2 s"), windows: "", slip: "" });
  expect(report.cases[3].notes).toEqual([has("Did you mean price")]);
});

test.each([
  [[1, 1], [0, 1], true],
  [[10, 10], [6, 10], true],
  [[10, 10], [9, 10], false],
  [[8, 10], [6, 10], false],
  [[5, 10], [0, 1], false],
  [[1, 1], [0, 0], false],
])("from %j to %j is a regression: %s", (before, now, isRegression) => {
  expect(compare(passRate(...now), passRate(...before))).toMatchObject({ isRegression });
});

describe("the judge", () => {
  const cases = [
    { id: "yes", prompt: inShop("quote"), assertions: ["It is good"], expected_output: "background" },
    { id: "no", prompt: inShop(), expected_output: "Something else" },
  ];

  test("gets the transcript and files as data, and its verdicts are marked", async () => {
    const endpoint = await standInModel();
    const report = await shop(cases).run({ judge: "big", concurrency: 1 });
    expect(reasonsOf(report)).toEqual({ yes: "", no: has("Something else (model-judged)") });
    expect(report.cases[0].runs[0].checks.map(({ judgedBy }) => judgedBy)).toEqual(["code", "model"]);
    const { model, messages } = endpoint.requests.find(isForJudge);
    expect(model).toBe("big");
    expect(JSON.parse(messages[1].content)).toMatchObject({ files: [{ path: "quote.txt", start: "QUOTE 12" }] });
  });

  test("can be left out, which is said", async () => {
    await standInModel();
    const { cases: results } = await shop(cases).run({ judge: false });
    expect(results[1]).toMatchObject({ verdict: "passed", notes: [has("not judged"), has("Nothing was checked")] });
  });

  test.each([
    ["prose from the judge", obedient, () => "Looks fine."],
    ["a missing verdict", obedient, () => '{"verdicts":[]}'],
    ["the judge's provider failing", obedient, () => ({ status: 401 })],
    ["the agent's provider failing", () => ({ status: 401 }), undefined],
    ["a reply that the provider broke off", () => ({ text: "Ha", finishReason: "insufficient_system_resource" })],
    ["a reply that the provider filtered", () => ({ text: "", finishReason: "content_filter" })],
  ])("%s is errored, not a miss", async (_name, agent, judge) => {
    await standInModel(agent, judge);
    expect(await shop(cases).run()).toMatchObject({ failed: 0, errored: 2, passRate: { runs: 0, rate: null } });
  });
});

test("repeats give a rate and its interval, within the concurrency", async () => {
  let [running, most, asked] = [0, 0, 0];
  await standInModel(async () => {
    most = Math.max(most, ++running);
    await vi.waitFor(() => expect(most).toBe(2), { timeout: 20_000 });
    await setTimeout(10);
    running--;
    return asked++ < 2 ? "no" : "yes";
  });
  const { run } = shop([{ prompt: "p", should_trigger: false, answer_contains: "yes" }]);
  const [result] = (await run({ repeat: 10, concurrency: 2 })).cases;
  expect(result).toMatchObject({ verdict: "failed", passRate: { passes: 8, runs: 10, rate: 0.8 } });
  expect(result.passRate.interval).toEqual([expect.closeTo(0.4902, 4), expect.closeTo(0.9433, 4)]);
  expect(passRate(0, 3).interval).toEqual([0, expect.closeTo(0.5615, 4)]);
  expect(most).toBe(2);
});

test("without the skill, only outcomes are compared", async () => {
  await standInModel();
  const { cases, regressions } = await shop([
    { id: "helps", prompt: inShop("price"), expect_tools: ["price"], answer_contains: "yuan" },
    { id: "harms", prompt: inShop("price"), answer_excludes: "yuan" },
    { id: "route", prompt: inShop("price"), expect_tools: ["price"] },
  ]).run({ without: true });
  expect(cases.map(({ compared }) => compared)).toMatchObject([
    { rate: 0, isRegression: false },
    { rate: 1, own: { rate: 0 }, isRegression: true },
    undefined,
  ]);
  expect(regressions).toBe(1);
});

test("a skill that only the user can load is named for it", async () => {
  await standInModel();
  const files = { "shop/SKILL.md": skillFile("shop", "Sell.", "disable-model-invocation: true") };
  expect(await shop([{ prompt: "hello" }], files).run()).toMatchObject({ passed: 1 });
});

test("a case's files are limited in all, not only one by one", async () => {
  await standInModel();
  const parts = [1, 2, 3, 4, 5].map((part) => `shop/evals/data/${part}`);
  const { root, run } = shop(
    [{ id: "big", prompt: "p", files: ["data"] }],
    Object.fromEntries(parts.map((path) => [path, ""])),
  );
  for (const path of parts) truncateSync(join(root, path), 60 * 2 ** 20);
  expect(reasonsOf(await run()).big).toContain("256 MB in all");
});
