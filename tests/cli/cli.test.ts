import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { cli } from "../support/cli.js";
import { startEndpoint } from "../support/endpoint.js";
import { repository, skillFile, tempFolder } from "../support/files.js";
import { runCommand } from "../support/run-command.js";

const library = () =>
  tempFolder({
    "greet/SKILL.md": skillFile("greet"),
    "greet/tools.ts": `export default [{ name: "hello", description: "d", readOnly: true,
      parameters: { type: "object", properties: { who: { type: "string" } }, required: ["who"] },
      run({ who }: { who: string }) { console.log("noise"); return { greeting: "你好 " + who }; } }];`,
  });

async function endpointFor(replies) {
  const endpoint = await startEndpoint(replies);
  onTestFinished(() => endpoint.close());
  return endpoint;
}

test("a thread keeps its skills from one process to the next", async () => {
  const hello = { calls: [{ name: "hello", args: { who: "a" } }] };
  const endpoint = await endpointFor([
    { calls: [{ name: "load_skill", args: { name: "greet" } }] },
    "one",
    hello,
    "two",
  ]);
  const env = { ...endpoint.env, SKILLGATE_SKILLS: library(), SKILLGATE_HOME: tempFolder() };
  const { thread } = (await cli(["run", "第一句", "--json"], { env })).json;
  const second = await cli(["run", "again", "--thread", thread, "--json"], { env });
  expect(second.json).toMatchObject({
    answer: "two",
    thread,
    loadedSkills: ["greet"],
    toolCalls: [{ name: "hello", ok: true }],
    usage: { modelCalls: 2 },
  });
  expect(JSON.stringify(endpoint.requests[2])).toContain("Instructions of greet.");
  const { threads } = (await runCommand(["threads", "--json"], { env })).json;
  expect(threads).toMatchObject([{ id: thread, title: "第一句", loadedSkills: ["greet"] }]);
});

test("settings come from .env, and an endpoint's only model needs no name", async () => {
  const endpoint = await endpointFor(["answer"]);
  const cwd = tempFolder({ ".env": `\uFEFFOPENAI_BASE_URL=${endpoint.url}\r\nSKILLGATE_MODEL=\r\n` });
  expect(await runCommand(["run", "hi"], { cwd })).toMatchObject({ status: 0, stdout: "answer\n" });
});

test("call needs no model and prints only the result", async () => {
  const call = (json) => cli(["call", "greet", "hello", json, "--json", "--skills", library()]);
  expect((await call('{"who":"北京"}')).json).toEqual({ greeting: "你好 北京" });
  expect(await call("{}")).toMatchObject({ status: 1, stderr: expect.stringContaining('"who" is required') });
  expect(await call("{who}")).toMatchObject({ status: 2, stdout: "" });
});

test("list gives the shipped skills, or those of the named folders", async () => {
  const shipped = (await runCommand(["list", "--json"])).json;
  expect(shipped.skills.map(({ name }) => name)).toContain("weather-query");
  expect(shipped.diagnostics).toEqual([]);
  const [one, two] = [library(), tempFolder({ "b/SKILL.md": skillFile("b") })];
  const { skills } = (await runCommand(["--skills", one, "list", "--json", "--skills", two])).json;
  expect(skills.map(({ path }) => path).sort()).toEqual(
    [join(one, "greet", "SKILL.md"), join(two, "b", "SKILL.md")].sort(),
  );
});

test("doctor tries the model and names unset variables", async () => {
  const { env } = await endpointFor([{ calls: [{ name: "get_check_word" }] }, "OK"]);
  const skills = ["weather-query", "gaode-navigation"];
  const folders = skills.flatMap((name) => ["--skills", join(repository, "skills", name)]);
  const { checks } = (await runCommand(["doctor", "--json", ...folders], { env })).json;
  expect(["model", ...skills].map((name) => checks.find(({ subject }) => subject === name))).toMatchObject([
    { status: "ok" },
    { status: "ok", detail: "1 tool" },
    { status: "warning", detail: expect.stringContaining("AMAP_MAPS_API_KEY") },
  ]);
});

test.each([["nonsense"], ["run"], ["run", " "], ["list", "--skills", "missing"]])(
  "%s %s is wrong usage",
  async (...args) => {
    expect(await runCommand(args)).toMatchObject({ status: 2, stdout: "" });
  },
);

test("a database from a newer release is refused", async () => {
  const home = tempFolder();
  const database = new Database(join(home, "threads.db"));
  database.pragma("user_version = 99");
  database.close();
  const result = await runCommand(["threads"], { env: { SKILLGATE_HOME: home } });
  expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining("newer skillgate") });
});
