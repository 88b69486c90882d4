import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { call } from "skillgate/testing";
import { describe, expect, test } from "vitest";
import { Catalog } from "../../src/catalog/catalog.js";
import { siblingsOf } from "../../src/catalog/conventions/siblings.js";
import { loadConfig } from "../../src/config/config.js";
import { adapters, load } from "../support/adapters.js";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";
import { gitRepository, newHome } from "../support/install.js";
import { lacks } from "../support/programs.js";

const agent = (name, body, extra = "") => `---\nname: ${name}\ndescription: Reviews code.\n${extra}\n---\n${body}`;
const marketplace = (plugins) => ({ ".claude-plugin/marketplace.json": JSON.stringify({ name: "m", plugins }) });
const market = {
  ...marketplace([
    { name: "web", source: "./plugins/web" },
    { name: "ops", source: "./plugins/ops" },
    { name: "far", source: { source: "github", repo: "team/far" } },
  ]),
  "plugins/web/.claude-plugin/plugin.json": '{ "name": "web" }',
  "plugins/web/skills/styles/SKILL.md": skillFile("styles"),
  "plugins/web/commands/ship.md": '# Ship\n\nShips it.\n\nUse the Task tool with subagent_type="reviewer".',
  "plugins/web/commands/git/commit.md": "---\ndescription: Commits.\nargument-hint: [a] [b]\n---\nCommit.",
  "plugins/web/agents/reviewer.md": agent("reviewer", "Web rules.", "tools: Read, Grep\nmodel: opus"),
  "plugins/web/agents/README.md": "Our agents.",
  "plugins/web/hooks/hooks.json": "{}",
  "plugins/ops/agents/reviewer.md": agent("reviewer", "Ops rules.", "allowed-tools: Bash"),
};
const names = (home) => Object.keys(home.lock());
const [graph] = adapters;

test("a marketplace's commands and agents become skills, and what is left out is named", async () => {
  const home = newHome();
  const { stderr } = await home.run(["add", tempFolder(market)]);
  expect(names(home)).toEqual(["git-commit", "ops-reviewer", "ship", "styles", "web-reviewer"]);
  expect(stderr).toMatch(/skillgate add team\/far --skill far.*web: Its hooks are not run/s);
  for (const text of [stderr, (await home.run(["list"])).stderr])
    expect(text).toContain('web-reviewer: "model" is not');
  const { json } = await home.run(["list", "--json"]);
  expect(json.skills.find(({ name }) => name === "ship")).toMatchObject({ description: "Ships it.", plugin: "web" });
  expect(json.skills.find(({ name }) => name === "ops-reviewer").allowedTools).toEqual([]);
  expect(json.diagnostics.map(({ message }) => message)).toContain("The plugin web: Its hooks are not run.");
});

test("a plugin or one of its parts is chosen by name, and an installed name is never taken over", async () => {
  const [home, source] = [newHome(), tempFolder(market)];
  expect((await home.run(["add", source, "--skill", "reviewer"], 1)).stderr).toContain("web:reviewer, ops:reviewer");
  expect((await home.run(["add", source, "--skill", "far"], 1)).stderr).toContain("another repository");
  await home.run(["add", source, "--skill", "ops::reviewer"]);
  await home.run(["add", source, "--skill", "Web"]);
  await home.run(["add", source]);
  expect(names(home)).toEqual(["git-commit", "reviewer", "ship", "styles", "web-reviewer"]);
  await home.run(["remove", "web"]);
  expect(names(home)).toEqual(["reviewer"]);
  await home.run(["remove", "ops:reviewer"]);
  expect(names(home)).toEqual([]);
});

test("a command reaches agents however it names them, and their tools limit them", async () => {
  const home = newHome();
  await home.run(["add", tempFolder(market)]);
  const chat = await graph.start({ skills: names(home).map((name) => home.path(name)) });
  const ask = async (name, ...steps) =>
    (await chat.say("/web:ship", call("delegate", { task: "Go", skills: [name] }), ...steps, "Fine", "Done"))
      .modelCalls;
  const [, own, later] = await ask("reviewer", call("run_command", { command: "echo hi" }));
  expect(own.text).toContain("Web rules.");
  expect(own.tools).toContain("search_files");
  expect(["read_file", "search_files"]).toEqual(expect.arrayContaining(later.tools));
  for (const name of ["ops::reviewer", "ops:reviewer"]) expect((await ask(name))[1].text).toContain("Ops rules.");
  expect((await ask("general-purpose", load("styles")))[2].tools).toContain("run_command");
});

test("a skill keeps its name beside a plugin, a command and an agent of that name", async () => {
  const source = tempFolder({
    ".claude-plugin/plugin.json": '{ "name": "audit" }',
    "skills/audit/SKILL.md": skillFile("audit", "Skill rules."),
    "commands/audit.md": "Audits.",
    "agents/audit.md": agent("audit", "Agent rules."),
  });
  const home = newHome();
  expect((await home.run(["add", source, "--skill", "audit"])).stderr).toContain("--skill audit@plugin");
  expect(names(home)).toEqual(["audit"]);
  await home.run(["add", source, "--skill", "audit@plugin"]);
  expect(names(home)).toEqual(["audit", "audit-agent", "audit-command"]);
  const chat = await graph.start({ skills: names(home).map((name) => home.path(name)), subagents: { enabled: true } });
  const turn = await chat.say(
    "/audit:audit",
    call("delegate", { task: "Go", skills: ["audit:audit"] }),
    "Fine",
    "Done",
  );
  expect(turn.modelCalls[0].text).toContain("Skill rules.");
  expect(turn.modelCalls[1].text).toContain("Agent rules.");
});

test("a marketplace may cut plugins from one folder, and a broken entry spoils no other", async () => {
  const source = tempFolder({
    ...marketplace([
      { name: "one", source: "./", skills: ["./skills/a"], commands: "./extra/go.md", agents: null },
      { name: "out", source: "../elsewhere" },
      { source: 7 },
    ]),
    "skills/a/SKILL.md": skillFile("a"),
    "skills/b/SKILL.md": skillFile("b"),
    "extra/go.md": "Goes.",
  });
  const home = newHome();
  expect((await home.run(["add", source, "--skill", "one"])).stderr).toMatch(/plugin 2 is ignored.*plugin 3 is/s);
  expect(names(home)).toEqual(["a", "go"]);
});

const server = `
import { createRequire } from "node:module";
const require = createRequire(${JSON.stringify(import.meta.url)});
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const text = require("node:fs").readFileSync("data/word.txt", "utf8");
const server = new McpServer({ name: "words", version: "1" });
server.registerTool("word", { annotations: { readOnlyHint: true } }, () => ({ content: [{ type: "text", text }] }));
await server.connect(new StdioServerTransport());`;
const withServer = {
  ".claude-plugin/plugin.json": '{ "name": "kit" }',
  ".mcp.json": `{ "words": { "command": "node", "args": ["\${CLAUDE_PLUGIN_ROOT}/servers/words.mjs"] } }`,
  "servers/words.mjs": server,
  "data/word.txt": "hello",
};

test("a plugin's server serves its skills once trusted, and a change to its code needs trust again", async () => {
  const source = tempFolder({ ...withServer, "skills/talk/SKILL.md": skillFile("talk") });
  const home = newHome();
  expect((await home.run(["add", source])).stdout).toMatch(/Runs the command: node .*untrusted/s);
  await home.run(["call", "talk", "word", "{}"], 1);
  await home.run(["trust", "kit"]);
  expect((await home.run(["call", "talk", "word", "{}"])).stdout).toContain("hello");
  writeFiles(source, { "servers/helper": "changed" });
  await home.run(["update", "kit"], 3);
});

test("a plugin that has only servers becomes one skill", async () => {
  const home = newHome();
  await home.run(["add", tempFolder(withServer)]);
  await home.run(["update"]);
  expect(names(home)).toEqual(["kit"]);
});

test("the plugin's files come along only with a skill that uses them", async () => {
  const home = newHome();
  const source = tempFolder({
    ...market,
    "plugins/web/commands/ship.md": `Run \${CLAUDE_PLUGIN_ROOT}/scripts/ship.sh, then read \${CLAUDE_PLUGIN_ROOT}/skills/styles.`,
    "plugins/web/scripts/ship.sh": ". ../lib/common.sh",
    "plugins/web/lib/common.sh": "",
    "plugins/web/skills/guide/SKILL.md": skillFile("guide", "Read ../../docs/guide.md."),
    "plugins/web/docs/guide.md": "",
    "plugins/web/.env": "KEY=1",
  });
  await home.run(["add", source, "--skill", "web"]);
  const files = ["scripts/ship.sh", "lib/common.sh", "skills/styles/SKILL.md", ".env", "hooks"];
  expect(files.filter((file) => existsSync(home.path("ship", `_plugin/${file}`)))).toEqual(files.slice(0, 3));
  expect(existsSync(home.path("guide", "_plugin/docs/guide.md"))).toBe(true);
  expect(existsSync(home.path("styles", "_plugin"))).toBe(false);
  expect((await home.run(["list"])).stderr).not.toContain("clashes");
  // Users' lock files pin these hashes, so they must never change.
  expect(["ship", "reviewer", "guide"].map((name) => home.lock()[name].current.hash.slice(0, 12))).toEqual([
    "c4ac550acfc1",
    "a16bf2c28ea2",
    "270a7ff3208e",
  ]);
});

test("a Codex plugin's skill gets the files that it shares, and none of another skill", async () => {
  const home = newHome();
  const source = tempFolder({
    ".codex-plugin/plugin.json": { name: "kit" },
    "references/a.md": "",
    "skills/common.md": "",
    "skills/one/SKILL.md": skillFile("one", "Read ../../references/a.md, ../common.md and ../two/SKILL.md."),
    "skills/two/SKILL.md": skillFile("two"),
  });
  await home.run(["add", source, "--skill", "one"]);
  const files = ["references/a.md", "skills/common.md", "skills/two"];
  expect(files.filter((file) => existsSync(home.path("one", `_plugin/${file}`)))).toEqual(files.slice(0, 2));
});

test("an installed skill finds a sibling by the folder that it had in the source", async () => {
  const home = newHome();
  const source = tempFolder({
    "one/SKILL.md": skillFile("one", "Read ../oauth/SKILL.md."),
    "oauth/SKILL.md": skillFile("sign-in"),
  });
  await home.run(["add", source]);
  const { view } = new Catalog(loadConfig({ home: home.folder }));
  expect(siblingsOf(view.get("one"), view).map(({ name }) => name)).toEqual(["sign-in"]);
});

test("a plugin's folder that is read in place says what add would bring", async () => {
  const folder = join(tempFolder(market), "plugins", "web");
  for (const args of [["list", "--skills"], ["validate"]]) {
    const { json } = await newHome().run([...args, folder, "--json"]);
    expect(json.diagnostics[0].message).toMatch(/hooks are not run.*commands, agents.*skillgate add/);
  }
});

test("the siblings that a skill refers to are offered, and theirs in turn", async () => {
  const source = tempFolder({
    ...market,
    "a/SKILL.md": skillFile("a", "Read ../b/SKILL.md first."),
    "b/SKILL.md": skillFile("b"),
    "b/references/more.md": "See ../../c/notes.md.",
    "c/SKILL.md": skillFile("c"),
    "c/notes.md": "",
  });
  const home = newHome();
  const { stderr } = await home.run(["add", source, "--skill", "a", "--skill", "ship"]);
  expect([stderr, names(home)]).toEqual([expect.stringMatching(/--skill b\n.*--skill web:reviewer/s), ["a", "ship"]]);
  await home.run(["add", source, "--skill", "a", "--skill", "ship", "--yes"]);
  expect(names(home)).toEqual(["a", "b", "c", "reviewer", "ship"]);
});

test("samples are no skills, and nested skills are", async () => {
  const paths = ["tests/fixtures/a", "examples/b", "assets", "evals/files/c", "test", "skills/inner"];
  const files = paths.map((path) => [`outer/${path}/SKILL.md`, skillFile(path.split("/").at(-1))]);
  const source = tempFolder({ "outer/SKILL.md": skillFile("outer"), ...Object.fromEntries(files) });
  const home = newHome();
  await home.run(["add", source, "--skill", "a"], 1);
  await home.run(["add", source]);
  const { json } = await home.run(["list", "--json", "--skills", dirname(home.path("outer"))]);
  expect(json.skills.map(({ name }) => name)).toEqual(["inner", "outer", "test"]);
  expect(existsSync(home.path("outer", "examples/b/SKILL.md"))).toBe(true);
});

describe.skipIf(lacks("git"))("from git", () => {
  test("a plugin is updated, reproduced and rolled back as one", async () => {
    const { folder, commit } = gitRepository(market);
    const [home, other] = [newHome(), newHome()];
    await home.run(["add", folder, "--skill", "web"]);
    commit({ "plugins/web/commands/ship.md": "Second." });
    await home.run(["update", "web"]);
    commit({
      "plugins/web/agents/reviewer.md": agent("reviewer", "Third."),
      "plugins/web/commands/undo.md": "Undoes.",
    });
    await home.run(["update"]);
    await other.run(["install", home.lockFile]);
    expect([other.lock(), names(other).at(-1)]).toEqual([home.lock(), "undo"]);
    await other.run(["rollback", "web"]);
    const texts = ["ship", "reviewer"].map((name) => readFileSync(other.path(name, "SKILL.md"), "utf8"));
    expect(texts.join()).toMatch(/Second.*Web rules/s);
    expect(names(other)).not.toContain("undo");
    await other.run(["rollback", "web"]);
    expect((await other.run(["rollback", "web"], 1)).stderr).toContain("no earlier version");
    await home.run(["remove", "undo"]);
    await home.run(["update"]);
    expect(names(home)).not.toContain("undo");
  });

  test("a lock file of format 1 gives a plugin's skill as it was pinned, and update adds the servers", async () => {
    const skill = { "skills/talk/SKILL.md": skillFile("talk") };
    const [plain, home] = [newHome(), newHome()];
    await plain.run(["add", tempFolder(skill)]);
    const { folder, first } = gitRepository({ ...withServer, ...skill });
    const lock = JSON.parse(readFileSync(plain.lockFile, "utf8"));
    expect(lock.version).toBe(1);
    Object.assign(lock.skills.talk.current, { source: folder, commit: first });
    await home.run(["install", join(tempFolder({ lock: JSON.stringify(lock) }), "lock")]);
    await home.run(["update", "--yes"]);
    expect(existsSync(home.path("talk", "_plugin/.mcp.json"))).toBe(true);
    await home.run(["rollback", "kit"]);
    expect(home.lock().talk.current.hash).toBe(lock.skills.talk.current.hash);
  });

  test.skipIf(process.platform === "win32")("links within the repository become copies", async () => {
    const { folder, commit } = gitRepository({
      ...market,
      "shared/guide.md": "Guide",
      "all/x/SKILL.md": skillFile("x"),
    });
    symlinkSync("shared", join(folder, "common"));
    symlinkSync("../../common", join(folder, "all/x/references"));
    symlinkSync("../../../all/x", join(folder, "plugins/web/skills/x"));
    symlinkSync("../../../common/guide.md", join(folder, "plugins/web/commands/guide.md"));
    commit({});
    const home = newHome();
    await home.run(["add", folder, "--skill", "web"]);
    expect(readFileSync(home.path("x", "references/guide.md"), "utf8")).toBe("Guide");
    expect(names(home)).toContain("guide");
  });
});
