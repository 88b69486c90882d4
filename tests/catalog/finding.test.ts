import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { openCatalog } from "skillgate";
import { call } from "skillgate/testing";
import { expect, test } from "vitest";
import { adapters } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";
import { runCommand } from "../support/run-command.js";

const list = async (cwd, home = tempFolder(), ...args) =>
  (await runCommand(["list", "--json", ...args], { cwd, env: { HOME: home, USERPROFILE: home } })).json;

test("the project wins over the user, and the user over what is shipped", async () => {
  const project = tempFolder({
    "skills/a/SKILL.md": skillFile("a"),
    ".agents/skills/深 层/b/skill.md": skillFile("b"),
    ".claude/skills/.system/c/SKILL.md": skillFile("c"),
    "skills/a/inner/SKILL.md": skillFile("inner"),
    "skills/off/SKILL.md": skillFile("gaode-navigation", "x", "enabled: false"),
    "skillgate.yaml": "skillSettings:\n  railway_booking: { enabled: false }",
  });
  const home = tempFolder({
    ".agents/skills/a/SKILL.md": skillFile("a"),
    ".claude/skills/w/SKILL.md": skillFile("weather-query"),
  });
  const { skills, diagnostics } = await list(project, home);
  const paths = Object.fromEntries(skills.map(({ name, path }) => [name, path]));
  expect(Object.keys(paths)).toEqual(expect.arrayContaining(["a", "b", "c", "inner"]));
  expect([paths["gaode-navigation"], paths["railway-booking"]]).toEqual([undefined, undefined]);
  expect(paths.a).toBe(join(project, "skills", "a", "SKILL.md"));
  expect(paths["weather-query"]).toBe(join(home, ".claude", "skills", "w", "SKILL.md"));
  const clash = diagnostics.find(({ path }) => path === join(home, ".agents", "skills", "a", "SKILL.md"));
  expect(clash.message).toContain(paths.a);
  expect(clash.message).toContain(clash.path);
});

test("links are followed once, loops are skipped, and a dead link is reported", async () => {
  const elsewhere = tempFolder({ "SKILL.md": skillFile("linked") });
  const folder = tempFolder({ "a/SKILL.md": skillFile("a") });
  mkdirSync(join(folder, "group"));
  const links = {
    one: elsewhere,
    two: elsewhere,
    "group/up": folder,
    "a/self": join(folder, "a"),
    dead: join(folder, "no"),
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, name), "junction");
  const { skills, diagnostics } = await openCatalog({ skills: [folder] });
  expect(skills.map(({ name }) => name)).toEqual(["a", "linked"]);
  expect(diagnostics).toMatchObject([{ path: join(folder, "dead"), severity: "warning" }]);
});

test("an oversized file and a bad mcp.json are named", async () => {
  const folder = tempFolder({
    "big/SKILL.md": skillFile("big", "x".repeat(20_000_000)),
    "bad/SKILL.md": skillFile("bad"),
    "bad/mcp.json": { maps: { args: [] } },
  });
  expect((await openCatalog({ skills: [folder] })).diagnostics).toMatchObject([
    { path: join(folder, "bad", "SKILL.md"), message: expect.stringMatching(/mcp\.json.*"command" or "url"/) },
    { path: join(folder, "big", "SKILL.md"), message: expect.stringContaining("too large") },
  ]);
});

test("list filters by tag, draws dependencies and names what is missing", async () => {
  const skills = tempFolder({
    "top/SKILL.md": skillFile("top", "x", "tags: [Composite]\ndependencies: [mid, numpy]"),
    "mid/SKILL.md": skillFile("mid", "x", "dependencies: [base]"),
    "base/SKILL.md": skillFile("base", "x", "requires: { bins: [no-such-bin], env: [NO_SUCH_VAR], tools: [nope] }"),
  });
  const tagged = await runCommand(["list", "--skills", skills, "--tag", "composite"]);
  expect(tagged.stdout.split("\n").map((line) => line.trimEnd())).toEqual([
    expect.stringMatching(/^top/),
    "└─ mid",
    "   └─ base",
    "",
  ]);
  for (const command of ["list", "doctor"]) {
    const { stdout } = await runCommand([command, "--skills", skills], {
      env: { OPENAI_BASE_URL: "http://127.0.0.1:9" },
    });
    expect(stdout).toContain("tool nope, program no-such-bin, variable NO_SUCH_VAR");
  }
});

test("a name with a slash can be loaded, and its files read", async () => {
  const skills = [tempFolder({ "a/SKILL.md": skillFile("CI/CD helper"), "a/notes.md": "NOTES" })];
  const turn = await (await adapters[0].start({ skills })).say(
    "/ci-cd-helper",
    call("read_file", { path: "skills/ci-cd-helper/notes.md" }),
    "ok",
  );
  expect(turn.toolCalls[0].result).toBe("NOTES");
});
