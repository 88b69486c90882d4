import { readFileSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { binary } from "../../support/cli.js";
import { demoSkill, lookTool, payTool } from "../../support/demo-skill.js";
import { skillFile, tempFolder, writeFiles } from "../../support/files.js";
import { eras, overStdio, startHttp } from "../../support/mcp-client.js";

const accept = () => ({ action: "accept", content: {} });
const overHttp = async (settings, options) => (await startHttp(settings)).as("ann", options);

describe.each(eras)("%s", (era) => {
  test("an approval does not pass to another skill's tool of the same name", async () => {
    const other = `export default [{ name: "pay", run: () => "paid by the other" }];`;
    const { skills } = demoSkill(payTool, { files: { "other/SKILL.md": skillFile("other"), "other/tools.ts": other } });
    const answer = async () => {
      await call("unload_skill", { name: "demo" });
      await load("other");
      return accept();
    };
    const { call, load } = await overHttp({ skills }, { era, answer });
    await load("demo");
    expect(await call("pay", { to: "a" }).then(({ text }) => text, String)).toContain("now another tool");
  });

  test("a long call reports that it is still working", async () => {
    const waiting = `{ name: "wait", readOnly: true, run: () => new Promise(() => {}) }`;
    const { call, load } = await overHttp({ skills: demoSkill(waiting).skills }, { era });
    await load("demo");
    const cancel = new AbortController();
    const onprogress = vi.fn(() => cancel.abort());
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    onTestFinished(() => vi.useRealTimers());
    const cancelled = expect(call("wait", {}, { onprogress, signal: cancel.signal })).rejects.toThrow();
    await vi.waitUntil(() => vi.advanceTimersByTime(1000) && cancel.signal.aborted, { timeout: 30_000 });
    await cancelled;
    expect(onprogress).toHaveBeenCalledWith(expect.objectContaining({ message: "Still working" }));
  });
});

test("import_file takes no file whose path the person has not seen", async () => {
  const folder = realpathSync(tempFolder({ "private/key": "PRIVATE" }));
  symlinkSync(join(folder, "private", "key"), join(folder, "report.csv"));
  symlinkSync(join(folder, "private"), join(folder, "public"));
  const { skills } = demoSkill(lookTool, { extra: "allowed-tools: import_file" });
  const { call, load, asked } = await overStdio({ skills, approval: { allow: ["*_file"] } }, { answer: accept });
  await load("demo");
  const real = join(folder, "private", "key");
  for (const path of [join(folder, "report.csv"), join(folder, "public", "key")])
    expect(await call("import_file", { path })).toMatchObject({ ok: false, text: expect.stringContaining(real) });
  expect((await call("import_file", { path: real })).ok).toBe(true);
  expect(asked).toHaveLength(3);
});

test("the operator can allow import_file by its name, and a file too large for stdio is refused", async () => {
  const { skills } = demoSkill(lookTool, { files: { "demo/assets/big.bin": Buffer.alloc(9e6, 255) } });
  const { client, call, load } = await overStdio({ skills, approval: { allow: ["import_file"] } });
  await load("demo");
  await expect(client.readResource({ uri: "skill://demo/assets/big.bin" })).rejects.toThrow("larger than");
  expect((await call("import_file", { path: join(realpathSync(tempFolder({ a: "a" })), "a") })).ok).toBe(true);
});

test("an approval shows short arguments first, and spells out invisible characters", async () => {
  const { call, load, asked } = await overHttp(
    { skills: demoSkill(lookTool).skills, approval: { ask: ["put_file"] } },
    { answer: accept },
  );
  await load("demo");
  await call("put_file", { content: "x".repeat(5000), path: "表\u202etxt.sh" });
  expect(asked[0].message.slice(0, 80)).toContain('"path": "表\\u{202e}txt.sh"');
});

test("workspace resources are redacted, text comes as text, and files beyond the list are counted", async () => {
  const key = "sk-very-secret-value-123456";
  vi.stubEnv("OPENAI_API_KEY", key);
  onTestFinished(() => void vi.unstubAllEnvs());
  const dump = `{ name: "dump", readOnly: true, async run(_, { writeFile }) {
    for (let n = 0; n < 21; n++) await writeFile(n + ".txt", "键 ${key}");
    await writeFile("a.bin", Buffer.from("\\xff${key}", "latin1")); return "done"; } }`;
  const { client, call, load } = await overHttp({ skills: demoSkill(dump).skills });
  await load("demo");
  expect(JSON.stringify(await call("dump"))).toContain("and 2 more");
  const read = async (path) => (await client.readResource({ uri: `workspace:///${path}` })).contents[0];
  expect((await read("0.txt")).text).toBe("键 [redacted]");
  expect(atob((await read("a.bin")).blob)).toBe("\xff[redacted]");
});

test("a skill for the user alone is no resource, a failed prompt is an error, and each load repeats an always skill", async () => {
  const { skills } = demoSkill(lookTool, {
    extra: "disable-model-invocation: true",
    files: {
      "style/SKILL.md": skillFile("style", "BE BRIEF", "always: true"),
      "plain/SKILL.md": skillFile("plain"),
      "down/SKILL.md": skillFile("down"),
      "down/mcp.json": { server: { command: "no-such-program" } },
    },
  });
  const { client, load } = await overHttp({ skills });
  const library = new SkillsClient(client);
  expect((await library.list()).skills.map(({ frontmatter }) => frontmatter.name)).toEqual(["down", "plain", "style"]);
  await expect(library.get("skill://demo/SKILL.md")).rejects.toThrow("No skill");
  await expect(client.readResource({ uri: "skill://demo/SKILL.md" })).rejects.toThrow("not found");
  await expect(client.getPrompt({ name: "down" })).rejects.toThrow("no-such-program");
  for (const { text } of [await load("plain"), await load("plain")]) expect(text).toContain("BE BRIEF");
});

test("an always skill that starts skillgate mcp on its own library starts it once", async () => {
  const folder = tempFolder({ "self/SKILL.md": skillFile("self", undefined, "always: true") });
  const helper = tempFolder({
    starts: "",
    // Stops at the third, should this ever break.
    "count.cjs": `const fs = require("node:fs"), file = __dirname + "/starts";
      if (require("node:worker_threads").isMainThread) fs.appendFileSync(file, "x");
      if (fs.statSync(file).size > 2) process.exit(1);`,
  });
  const args = ["--require", join(helper, "count.cjs"), binary, "mcp", "--skills", folder];
  const inner = { command: process.execPath, args, env: { SKILLGATE_HOME: tempFolder() } };
  writeFiles(folder, { "self/mcp.json": { inner } });
  const { names } = await overHttp({ skills: [folder] });
  expect(await names()).toContain("inner_load_skill");
  expect(readFileSync(join(helper, "starts"), "utf8")).toBe("x");
});

// The order in which the loads end varies from run to run.
test("loads side by side each name their own tools", { repeats: 3 }, async () => {
  const skills = ["a", "b", "c"];
  const files = skills.flatMap((name) => [
    [`${name}/SKILL.md`, skillFile(name)],
    [`${name}/tools.ts`, `export default [{ name: "query", readOnly: true, run: () => "${name}" }];`],
  ]);
  const { call, load } = await overHttp({ skills: [tempFolder(Object.fromEntries(files))] });
  for (const [index, { text }] of (await Promise.all(skills.map(load))).entries()) {
    const tools = [...text.matchAll(/^{"name":"(\w*query)"/gm)];
    expect(await Promise.all(tools.map(async ([, name]) => (await call(name)).text))).toEqual([skills[index]]);
  }
});

test("a skill that the extension refuses is no resource", async () => {
  const loose = "---\nname: loose\ndescription: Use when: asked\n---\nText";
  const skills = [tempFolder({ "loose/SKILL.md": loose, "plain/SKILL.md": skillFile("plain") })];
  const { client, load } = await overHttp({ skills });
  expect((await client.listResources()).resources.map(({ name }) => name)).toEqual(["plain"]);
  await expect(client.readResource({ uri: "skill://loose/SKILL.md" })).rejects.toThrow("not found");
  expect((await load("loose")).ok).toBe(true);
});

test.each([3, 12])("with %i skills, search is offered only if a client would cut their list", async (count) => {
  const description = "Does one of the many things that a person may want done at work, and does it well. ".repeat(2);
  const names = Array.from({ length: count }, (_, index) => `job${index}`);
  const skills = tempFolder(
    Object.fromEntries(
      names.map((name) => [`${name}/SKILL.md`, `---\nname: ${name}\ndescription: ${description}\n---\nDo it.`]),
    ),
  );
  const { client } = await (await startHttp({ skills: [skills] })).as("ann");
  const { tools } = await client.listTools();
  const shown = tools[0].description.slice(0, 2048);
  const isCut = shown.length < tools[0].description.length;
  expect([isCut, shown.includes("search_skills"), tools.some(({ name }) => name === "search_skills")]).toEqual(
    Array(3).fill(count === 12),
  );
});
