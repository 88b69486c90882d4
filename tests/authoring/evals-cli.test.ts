import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { convert } from "xmlbuilder2";
import { startCli } from "../support/cli.js";
import { doing, load, obedient, shop, standInModel } from "../support/eval-skills.js";
import { repository, tempFolder } from "../support/files.js";
import { lacks } from "../support/programs.js";
import { runCommand } from "../support/run-command.js";
import { startOpenMeteo } from "../support/stand-ins/open-meteo.js";
import { useStandIn } from "../support/stand-ins/use-stand-in.js";
import { openTerminal } from "../support/terminal.js";

/** A stand-in model that loads the skill whose description shares most with the request, if any does. */
function byDescription({ messages, tools }) {
  const wordsOf = (text) => text.toLowerCase().match(/[a-z]{4,}/g) ?? [];
  const last = messages.at(-1);
  if (last.role === "user") {
    const [best] = [...messages[0].content.matchAll(/^- (\S+): (.*)$/gm)]
      .map(([, name, text]) => ({ name, shared: wordsOf(last.content).filter((word) => wordsOf(text).includes(word)) }))
      .sort((a, b) => b.shared.length - a.shared.length);
    return best.shared.length ? { calls: [{ name: "load_skill", args: { name: best.name } }] } : "I cannot say.";
  }
  const isUnlocked = messages.length === 4 && tools.some((tool) => tool.function.name === "weather_query");
  return isUnlocked ? { calls: [{ name: "weather_query", args: { city: "上海" } }] } : last.content;
}

test("worsening a shipped skill's description, or breaking its tool, fails and names the reason", async () => {
  await useStandIn(startOpenMeteo);
  await standInModel(byDescription);
  const evaluate = async (file = "SKILL.md", change = (text) => text) => {
    const root = tempFolder({
      "weather-query/test_cases/rain.yaml": "prompt: Any rain in Shanghai?\nexpect_tools: [weather_query]",
    });
    cpSync(join(repository, "skills/weather-query"), join(root, "weather-query"), { recursive: true });
    const path = join(root, "weather-query", file);
    writeFileSync(path, change(readFileSync(path, "utf8")));
    const { status, stdout, stderr } = await runCommand(["eval", "--skills", root, "--case", "rain"]);
    return `${status} ${stdout}${stderr}`;
  };
  expect(await evaluate()).toMatch(/^0 pass .*1 passed/s);
  expect(await evaluate("SKILL.md", (text) => text.replace(/^description: .*/m, "description: Does things."))).toMatch(
    /^1 FAIL .*Loads weather-query: No skill was loaded.*description/s,
  );
  expect(await evaluate("tools.ts", (text) => text.replace("run: queryWeather", "run: () => broken()"))).toMatch(
    /^1 FAIL .*weather_query failed: .*broken is not defined/s,
  );
  expect(await evaluate("tools.ts", (text) => `${text} {`)).toMatch(/^1 FAIL .*could not be loaded. tools.ts/s);
  expect(await evaluate("SKILL.md", () => "")).toMatch(/^1 .*SKILL.md cannot be loaded/s);
});

test("a baseline shows a regression, in JSON, JUnit and a page", async () => {
  const text = "<b>&nbsp;&amp; 中文\u0001";
  let isWell = true;
  await standInModel((body) => (isWell ? obedient(body) : text));
  const { root } = shop([{ id: "a<b", prompt: doing(load("shop"), "price"), answer_contains: "yuan" }]);
  const cwd = tempFolder();
  const evaluate = (...args) => runCommand(["eval", "shop", "--skills", root, ...args], { cwd });
  expect(await evaluate("--save-baseline", "out/base.json")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("0/1 runs"),
  });
  isWell = false;
  const { status, json } = await evaluate("--baseline", "out/base.json", "--json", "--junit", "j.xml", "--html");
  expect(status).toBe(1);
  expect(json).toMatchObject({ passed: 0, failed: 1, errored: 0, regressions: 1, comparedWith: "base.json" });
  const xml = readFileSync(join(cwd, "j.xml"), "utf8");
  expect(xml).toContain("&lt;b&gt;&amp;nbsp;&amp;amp; 中文\uFFFD");
  expect(convert(xml, { format: "object" }).testsuites.testsuite).toMatchObject({ "@tests": "1", "@failures": "1" });
  expect(readFileSync(join(cwd, "skillgate-eval.html"), "utf8")).toContain("中文");
});

test.each([
  [["--repeat", "0"], 2, "from 1 to 1000"],
  [["--replay", "--record"], 2, "cannot be used with"],
  [["--case", "x"], 2, 'There is no case "x"'],
  [["--baseline", "none.json"], 2, "--save-baseline"],
  [["--html", "shop"], 2, "before --html"],
  [["bank"], 1, "bank has no cases"],
])("eval %j is refused", async (args, status, message) => {
  const { root } = shop([{ prompt: "p" }]);
  expect(await runCommand(["eval", "--skills", root, ...args])).toMatchObject({
    status,
    stderr: expect.stringContaining(message),
  });
});

test("validate warns of cases that cannot be read", async () => {
  const { root } = shop([{ id: "a", prompt: "p", expect_tool: "x" }], { "shop/test_cases/b.json": "{" });
  const { status, stdout } = await runCommand(["validate", join(root, "shop")]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/warning: .*evals.json, case a: Unknown key.*warning: .*test_cases\/b.json: /s);
});

test.skipIf(lacks("tmux"))("a new skill has cases, which run with a progress bar", async () => {
  const endpoint = await standInModel((body) =>
    body.messages.length > 2 || /17/.test(body.messages[1].content) ? "42" : byDescription(body),
  );
  const root = tempFolder();
  await runCommand(["new", "tea-brewing"], { cwd: root });
  const terminal = openTerminal(["eval", "--skills", join(root, "skills")], { env: endpoint.env });
  await terminal.waitFor("[exit 0]");
  expect(terminal.screen()).toMatch(/\[#+\] 2\/2 runs.*2 passed/s);
});

test.skipIf(process.platform === "win32")("an interrupt leaves no folder behind", async () => {
  const endpoint = await standInModel(() => ({ fault: "silence" }));
  const temp = tempFolder();
  const { child, finished } = startCli(["eval", "--skills", shop([{ prompt: "p" }]).root], { env: { TMPDIR: temp } });
  await vi.waitFor(() => expect(endpoint.requests).toHaveLength(1), { timeout: 30_000 });
  child.kill("SIGINT");
  expect(await finished).toMatchObject({ status: 130 });
  expect(readdirSync(temp).filter((name) => name.startsWith("skillgate-eval"))).toEqual([]);
});
