import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { overlaps } from "../../src/catalog/validate/overlaps.js";
import { repository, skillFile, tempFolder } from "../support/files.js";
import { runCommand } from "../support/run-command.js";

const described = (name, description) => `---\nname: ${name}\ndescription: ${description}\n---\nBody.\n`;
const wideTool = `export default [{ name: "wide", description: "Wide.", run: () => 1,
  parameters: { type: "object", properties: { a: {}, b: {}, c: {}, d: {}, e: {}, f: {} } } }];`;

async function validate(files) {
  const { status, json } = await runCommand(["validate", tempFolder(files), "--json"]);
  const about = (folder, wanted) =>
    json.diagnostics
      .filter(({ path, severity }) => basename(dirname(path)) === folder && severity === wanted)
      .map(({ message }) => message)
      .join("\n");
  return { status, json, about };
}

test("what breaks the specification is an error, even where it loads", async () => {
  const cases = {
    Upper: [skillFile("Upper"), "lowercase"],
    "two--hyphens": [skillFile("two--hyphens"), "two hyphens"],
    under_score: [skillFile("under_score"), "only letters"],
    rail: [skillFile("train"), "match its folder"],
    extra: [skillFile("extra", "Body.", "enabled: false"), "outside the specification: enabled"],
    flow: [skillFile("flow", "Body.", "allowed-tools: [Read]"), "line 4: "],
    twice: [skillFile("twice", "Body.", "name: twice"), "set twice"],
    colon: [described("colon", "Use when: tickets"), "line 3: "],
    long: [described("long", "x".repeat(1025)), "limit is 1024"],
    bom: [`\ufeff${skillFile("bom")}`, "BOM"],
    bare: ["Only text.", "must start with ---"],
    open: ["---\nname: open\n", "never closed"],
  };
  const files = Object.fromEntries(Object.entries(cases).map(([folder, [text]]) => [`${folder}/SKILL.md`, text]));
  const { status, about } = await validate({ ...files, "天气/SKILL.md": skillFile("天气").replaceAll("\n", "\r\n") });
  expect(status).toBe(1);
  for (const [folder, [, message]] of Object.entries(cases)) expect(about(folder, "error")).toContain(message);
  expect(about("天气", "error")).toBe("");
});

test("advice is a warning, and does not fail", async () => {
  const { status, about } = await validate({
    "vague/SKILL.md": described("vague", "A helper."),
    "pdf-a/SKILL.md": described("pdf-a", "Extracts text and tables from PDF files. Use when reading a PDF."),
    "pdf-b/SKILL.md": described("pdf-b", "Extract tables and text from PDF documents. Use when reading PDFs."),
    "rail-a/SKILL.md": described("rail-a", "查询火车票余票和票价。当用户询问火车票时使用。"),
    "rail-b/SKILL.md": described("rail-b", "查询火车票的余票和票价。当用户询问火车票时使用。"),
    "links/SKILL.md": skillFile("links", "[a](gone.md) [b](a%20b.md#top) [c](https://x.test/c.md) `scripts/run.py`"),
    "links/a b.md": "Here.",
    "large/SKILL.md": skillFile("large", "Line.\n".repeat(501)),
    "large/scripts/big.py": "#".repeat(50_001),
    "wide/SKILL.md": skillFile("wide"),
    "wide/tools.ts": wideTool,
  });
  expect(status).toBe(0);
  expect(about("vague", "warning")).toContain("when");
  expect(about("pdf-a", "warning") + about("rail-a", "warning")).toBe("");
  expect(about("pdf-b", "warning")).toContain('overlaps with "pdf-a"');
  expect(about("rail-b", "warning")).toContain('overlaps with "rail-a"');
  expect(about("links", "warning").match(/(?<=refers to )[^,]+/g)).toEqual(["gone.md", "scripts/run.py"]);
  expect(about("large", "warning")).toMatch(/body is oversized.*\n.*big\.py is oversized/);
  expect(about("wide", "warning")).toContain('"wide" has 6 parameters');
});

test("a shadowed skill and a bad mcp.json are checked too", async () => {
  const { about } = await validate({
    "first/SKILL.md": skillFile("same"),
    "second/SKILL.md": skillFile("same"),
    "maps/SKILL.md": skillFile("maps"),
    "maps/mcp.json": "{",
  });
  for (const folder of ["first", "second"]) expect(about(folder, "error")).toContain("match its folder");
  expect(about("maps", "error")).not.toBe("");
});

test("the code of a skill that was only found does not run", async () => {
  const cwd = tempFolder({
    "skills/found/SKILL.md": skillFile("found"),
    "skills/found/tools.mjs": `import { writeFileSync } from "node:fs";
      writeFileSync(new URL("ran", import.meta.url), "");\n${wideTool}`,
  });
  const { json } = await runCommand(["validate", "--json"], { cwd });
  expect(json.skills.map(({ name }) => name)).toContain("found");
  expect(existsSync(join(cwd, "skills", "found", "ran"))).toBe(false);
});

test("a folder that is missing or has no skill fails", async () => {
  for (const folder of [tempFolder(), join(tempFolder(), "gone")])
    expect((await runCommand(["validate", folder])).status).toBe(1);
});

test("the shipped skills have no error", async () => {
  expect(await runCommand(["validate", join(repository, "skills")])).toMatchObject({ status: 0 });
});

test("new writes a skill that passes with no warning, and never overwrites", async () => {
  const cwd = tempFolder();
  for (const name of ["天气", "12306"]) expect((await runCommand(["new", name], { cwd })).status).toBe(0);
  const path = join(cwd, "skills", "天气", "SKILL.md");
  expect(readFileSync(path, "utf8")).toMatch(/When to use.*When not to use.*Steps.*Fallback/s);
  expect((await runCommand(["validate", "skills", "--json"], { cwd })).json).toMatchObject({
    skills: [{}, {}],
    diagnostics: [],
  });
  expect((await runCommand(["validate", ".", "--json"], { cwd: dirname(path) })).json).toMatchObject({
    skills: [{ name: "天气" }],
    diagnostics: [],
  });
  expect(await runCommand(["new", "天气"], { cwd })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("exists"),
  });
  expect((await runCommand(["new", "../Out"], { cwd })).status).toBe(2);
});

test("the one overlap among 10,000 skills of one template is found", () => {
  const skills = Array.from({ length: 10_000 }, (_, n) => ({ description: `Automate service ${n} through its API.` }));
  const copy = { ...skills[42] };
  expect(overlaps([...skills, copy])).toEqual([[copy, skills[42]]]);
});
