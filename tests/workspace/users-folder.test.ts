import { execFileSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { Command, MemorySaver } from "@langchain/langgraph";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { pendingRequest, runTurn } from "../../src/adapters/graph/turn.js";
import { sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { adapters } from "../support/adapters.js";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";
import { runCommand } from "../support/run-command.js";

const [graph] = adapters;
const hasSandbox = (await sandboxStatus()).ok || process.env.CI === "true";
const saveTool = `export default [{ name: "save", description: "Saves.", readOnly: true, parameters: { type: "object" },
  async run({ path }, { writeFile }) { await writeFile(path, "saved"); return "ok"; } }];`;
const skills = [
  tempFolder({
    "sh/SKILL.md": skillFile("sh"),
    "sh/scripts/hi.sh": "echo hi from the skill",
    "saver/SKILL.md": skillFile("saver"),
    "saver/tools.js": saveTool,
  }),
];
const run = (command) => call("run_command", { command });
const write = (path, content = "new") => call("write_file", { path, content });
const read = (path) => call("read_file", { path });
const textOf = (...path) => readFileSync(join(...path), "utf8");
const tree = (folder) => readdirSync(folder, { recursive: true }).sort();
const git = (folder, ...args) => execFileSync("git", ["-C", folder, ...args], { encoding: "utf8" });

function repository(files = {}) {
  const folder = tempFolder({ "a.txt": "one\n", ...files });
  git(folder, "init", "-q");
  git(folder, "config", "user.name", "Ada");
  git(folder, "config", "user.email", "ada@example.com");
  git(folder, "add", "-A");
  git(folder, "commit", "-qm", "First");
  return folder;
}

/** Plays one turn, in which the person allows whatever is asked for the rest of the thread. */
async function play(dir, steps, prompt = "/sh go") {
  const model = scriptedModel([...steps, "done"]);
  const agent = await graph.create({ dir, skills, model, checkpointer: new MemorySaver() });
  const [asked, events] = [[], []];
  const decide = async ({ actionRequests }) => {
    asked.push(...actionRequests);
    return actionRequests.map(() => ({ type: "approve", remember: "thread" }));
  };
  const turn = await runTurn(agent, { thread: "t", prompt, decide, onEvent: (event) => events.push(event) });
  const results = model.calls.at(-1).messages.flatMap(({ type, text }) => (type === "tool" ? [text] : []));
  return { ...turn, agent, asked, results, notices: events.filter(({ type }) => type === "notice") };
}

describe.each(adapters)("the folder's instructions, under $name", ({ create }) => {
  test.each([
    [{ "AGENTS.md": "\uFEFFUse tabs.\r\nBe brief.", "CLAUDE.md": "Other." }, /AGENTS.md:\n\nUse tabs.\nBe brief./],
    [{ "AGENTS.md": " \n", "CLAUDE.md": "Use spaces." }, /CLAUDE.md:\n\nUse spaces./],
    [{ "AGENTS.md": Buffer.from("\uFEFFUse tabs.", "utf16le") }, /AGENTS.md could not be read.*UTF-16/],
    [{ "AGENTS.md": "word ".repeat(7000) }, /offset 32000/],
  ])("reach the model: %#", async (files, expected) => {
    const model = scriptedModel(["ok"]);
    await (await create({ dir: tempFolder(files), skills, model })).invoke(
      { messages: "hi" },
      { configurable: { thread_id: "t" } },
    );
    expect(model.calls[0].text).toMatch(expected);
  });
});

test("keys stay unread, also through a link, while examples and certificates are read", async () => {
  const dir = tempFolder({
    ".env": "WORD=aubergine",
    "tls/site.pem": "-----BEGIN PRIVATE KEY-----\naubergine",
    "tls/ca.pem": "-----BEGIN CERTIFICATE-----",
    ".env.example": "WORD=",
  });
  symlinkSync(".env", join(dir, "AGENTS.md"));
  const search = call("search_files", { text: "auberg" });
  expect((await play(dir, [search])).results[0]).toContain("Nothing matches");
  const paths = [".env", "tls/site.pem", "AGENTS.md", "tls/ca.pem", ".env.example"];
  const { toolCalls, results } = await play(dir, [
    ...paths.map(read),
    ({ text }) => read(String(text.includes("aubergine"))),
  ]);
  expect(toolCalls.map(({ ok }) => ok)).toEqual([false, false, false, true, true, false]);
  expect(results.at(-1)).toMatch(/^Error: false /);
});

test("other customary names of key files stay unread, as does one that is a link", async () => {
  const keys = ["prod.env", ".env-local", ".env~", "id_ed25519_work", "terraform.tfstate"];
  const plain = ["example.env", ".env_sample", "id_ed25519_work.pub", ".environment", "src/app.env.ts"];
  const dir = tempFolder(Object.fromEntries([...keys, ...plain, "shared.txt"].map((name) => [name, "text"])));
  symlinkSync("shared.txt", join(dir, ".env.local"));
  const paths = [...keys, ".env.local", ...plain];
  const { toolCalls } = await play(dir, [...paths.map(read), write(".env.local")]);
  expect(paths.filter((_path, index) => toolCalls[index].ok)).toEqual(plain);
  expect(textOf(dir, "shared.txt")).toBe("text");
});

test.each([
  ...[".git/config", ".git/hooks/pre-commit", "lib/.git/config", ".husky/pre-push", "ci/hooks/pre-commit"],
  ...["skillgate.yaml", ".env", "skills/plain/tools.ts", "skills/coded/lib/more.js", "skills/sh/scripts/hi.sh"],
])("writing %s is refused, and nobody is asked", async (path) => {
  const dir = repository({
    "skills/plain/SKILL.md": skillFile("plain"),
    "skills/coded/SKILL.md": skillFile("coded"),
    "skills/coded/mcp.json": {},
  });
  git(dir, "config", "core.hooksPath", "ci/hooks");
  const before = tree(dir);
  expect(await play(dir, [write(path)])).toMatchObject({ asked: [], toolCalls: [{ ok: false }] });
  expect(tree(dir)).toEqual(before);
});

test("a tool's own write is asked about, even if the tool says that it only reads", async () => {
  const dir = tempFolder();
  const { asked } = await play(dir, [call("save", { path: "out.txt" })], "/saver go");
  expect(asked).toMatchObject([{ args: { path: "out.txt" }, permissions: [`changes in ${dir}`] }]);
  expect(textOf(dir, "out.txt")).toBe("saved");
});

test.each(["another", "no"])("an approval does not hold with %s folder", async (kind) => {
  const [dir, other] = [tempFolder(), kind === "no" ? undefined : tempFolder()];
  const shared = { skills, checkpointer: new MemorySaver() };
  const first = await graph.create({ ...shared, dir, model: scriptedModel([write("x.txt")]) });
  await runTurn(first, { thread: kind, prompt: "/sh go" });
  const second = await graph.create({ ...shared, dir: other, model: scriptedModel(["ok"]) });
  const decisions = [{ type: "approve" }];
  await expect(runTurn(second, { thread: kind, decisions })).rejects.toThrow(`with --dir "${dir}"`);
  expect(await pendingRequest(second, kind)).toBeDefined();

  const { messages } = await second.invoke(new Command({ resume: { decisions } }), {
    configurable: { thread_id: kind },
  });
  expect(messages.at(-2).text).toContain("in another workspace");
  expect([dir, second.workspace(kind).folder].filter((folder) => existsSync(join(folder, "x.txt")))).toEqual([]);
});

test("call works on the folder's files, and its clean-up leaves them alone", async () => {
  const dir = tempFolder({ "in.txt": "mine" });
  const callIt = (...args) => runCommand(["call", "saver", ...args, "--dir", dir, "--skills", skills[0]], { cwd: dir });
  expect((await callIt("read_file", '{"path":"in.txt"}', "--file", "in.txt")).stdout).toContain("mine");
  expect((await callIt("save", '{"path":"out.txt"}')).status).toBe(3);
  expect((await callIt("save", '{"path":"out.txt"}', "--file", "in.txt", "--yes")).status).toBe(0);
  expect(tree(dir)).toEqual(["in.txt", "out.txt"]);
});

test("no settings file, no other command and no home folder gives a folder", async () => {
  const cwd = tempFolder({ "skillgate.yaml": "dir: ." });
  expect(await runCommand(["list"], { cwd })).toMatchObject({ status: 2, stderr: expect.stringContaining('"dir"') });
  expect((await runCommand(["serve", "--dir", cwd])).stderr).toContain("unknown option '--dir'");
  await expect(graph.create({ dir: homedir() })).rejects.toThrow("whole home folder");
  const keys = join(homedir(), ".aws");
  mkdirSync(keys);
  await expect(graph.create({ dir: keys })).rejects.toThrow("where keys are kept");
  await expect(graph.create({ dir: join(cwd, "nope") })).rejects.toThrow("There is no folder");
});

describe.runIf(hasSandbox)("commands", () => {
  test("one answer covers a job that ends in a commit, with no litter", async () => {
    const dir = writeFiles(repository(), { ".env": "WORD=aubergine" });
    const readRest = ({ text }) => read(/path "(.+?)", offset/.exec(text)[1]);
    const steps = [
      write("b.txt"),
      run("git log --oneline && git show && sh skills/sh/scripts/hi.sh"),
      run("seq 10000"),
      readRest,
      run("git add -A && git commit -qm Second"),
    ];
    const { asked, toolCalls, results, files } = await play(dir, steps);
    expect(asked).toMatchObject([{ name: "write_file", permissions: [`changes in ${dir}`] }]);
    expect(toolCalls.map(({ ok }) => ok)).toEqual(steps.map(() => true));
    expect(results[1]).toMatch(/First.*\+one.*hi from the skill/s);
    expect(git(dir, "show", "--name-only", "--format=%an %s")).toBe("Ada Second\n\nb.txt\n");
    expect(readdirSync(dir).sort()).toEqual([".env", ".git", "a.txt", "b.txt"]);
    expect(files).toEqual([join(dir, "b.txt")]);
  });

  test("a committed .env stays closed, and does not get in git's way", async () => {
    const dir = repository({ ".env": "WORD=aubergine" });
    utimesSync(join(dir, ".env"), 1e9, 1e9);
    const steps = [run("echo two > a.txt && git diff && git commit -qam Second"), run("chmod +r .env; cat .env")];
    expect((await play(dir, steps)).toolCalls.map(({ ok }) => ok)).toEqual([true, false]);
    expect(git(dir, "show", "--name-only", "--format=%s")).toBe("Second\n\na.txt\n");
    expect(git(dir, "status", "--short")).toBe("");
  });

  test("checking a tracked key runs nothing that the repository names", async () => {
    const dir = repository({ ".env": "WORD=aubergine", ".gitattributes": "* filter=mark" });
    const mark = join(tempFolder(), "ran");
    writeFiles(dir, { ".git/hooks/post-index-change": `#!/bin/sh\ntouch ${mark}` });
    chmodSync(join(dir, ".git/hooks/post-index-change"), 0o700);
    for (const key of ["core.fsmonitor", "filter.mark.clean"]) git(dir, "config", key, `touch ${mark}; cat`);
    git(dir, "config", "filter.mark.required", "true");
    utimesSync(join(dir, ".env"), 1e9, 1e9);
    const index = readFileSync(join(dir, ".git/index"));
    await play(dir, [run("true")]);
    expect(readFileSync(join(dir, ".git/index"))).not.toEqual(index);
    expect(existsSync(mark)).toBe(false);
  });

  test("a login in git's settings stays unread, and unchanged", async () => {
    const dir = repository();
    git(dir, "remote", "add", "origin", "https://ada:aubergine@example.com/shop.git");
    git(dir, "config", "http.extraHeader", "Authorization: basic aubergine");
    const { results } = await play(dir, [run("git remote -v; cat .git/config"), read(".git/config")]);
    expect(results[0]).toContain("origin\thttps://example.com/shop.git");
    expect(results.join()).not.toContain("aubergine");
    expect(git(dir, "remote", "-v")).toContain("aubergine");
  });

  test("a commit goes through the filters of the user's global settings", async () => {
    const dir = repository({ ".gitattributes": "*.loud filter=upper" });
    const settings = join(tempFolder({ settings: '[filter "upper"]\nclean = tr a-z A-Z' }), "settings");
    vi.stubEnv("GIT_CONFIG_GLOBAL", settings);
    onTestFinished(() => vi.unstubAllEnvs());
    await play(dir, [run("echo hello > a.loud && git add a.loud && git commit -qm Second")]);
    expect(git(dir, "show", "HEAD:a.loud")).toBe("HELLO\n");
  });

  test("a worktree that is out of sight is not pruned", async () => {
    const [dir, other] = [repository(), join(tempFolder(), "branch")];
    git(dir, "worktree", "add", "-q", other);
    git(writeFiles(other, { "b.txt": "staged" }), "add", "b.txt");
    await play(dir, [run("git worktree prune")]);
    expect(git(other, "status", "--short")).toBe("A  b.txt\n");
  });

  test("git works in a linked worktree", async () => {
    const [main, dir] = [repository(), join(tempFolder(), "branch")];
    git(main, "worktree", "add", "-q", dir);
    const { toolCalls } = await play(dir, [run("echo two > a.txt && git commit -qam Second"), run("git config a.b c")]);
    expect(toolCalls.map(({ ok }) => ok)).toEqual([true, false]);
    expect(git(dir, "log", "--format=%s")).toBe("Second\nFirst\n");
  });

  test("cannot read keys, nor change or swap what runs outside", async () => {
    const dir = writeFiles(repository({ "skillgate.yaml": "{}", "lib/a": "" }), { "web/.env.local": "WORD=aubergine" });
    git(join(dir, "lib"), "init", "-q");
    const attempts = [
      ...[
        "cat web/.env.local",
        "git config core.pager x",
        "git -C lib config core.pager x",
        "touch .git/hooks/pre-commit",
      ],
      ...["mv .git old", "mv lib old", "echo >> skillgate.yaml", "rm skillgate.yaml"],
    ];
    const { results } = await play(dir, [
      run(`${attempts.map((each) => `(${each}) 2>/dev/null && echo '${each}'`).join("; ")}; true`),
    ]);
    expect(results).toEqual(["Done, with no output."]);
  });

  test("new files that would run outside are set aside, and the user is told", async () => {
    const dir = tempFolder({ "src/tools.ts": "mine" });
    const make = `touch .env skillgate.yaml src/SKILL.md; git init -q plain; git init -q odd
      git -C odd config core.fsmonitor x; touch odd/.git/hooks/pre-commit`;
    const { notices } = await play(dir, [run(make)]);
    const moved = [".env", "odd/.git/config", "odd/.git/hooks/pre-commit", "skillgate.yaml", "src/SKILL.md"];
    expect(tree(dir).filter((path) => path.endsWith(".unapproved"))).toEqual(moved.map((path) => `${path}.unapproved`));
    for (const path of moved) expect(notices[0].message).toContain(path);
  });

  test("a hooks folder that git's settings name is guarded before it exists", async () => {
    const dir = repository();
    git(dir, "config", "core.hooksPath", "ci/hooks");
    await play(dir, [run("mkdir -p ci/hooks && touch ci/hooks/pre-commit")]);
    expect(readdirSync(join(dir, "ci"))).toEqual(["hooks.unapproved"]);
  });

  test("the folder's own skills/ stays usable, and nothing of the user's is repaired or deleted", async () => {
    const dir = tempFolder({ "skills/mine/SKILL.md": "mine", "closed/a": "" });
    symlinkSync("mine", join(dir, "skills/link"));
    chmodSync(join(dir, "closed"), 0o100);
    const steps = [
      run("cat skills/link/SKILL.md; sh skills/sh/scripts/hi.sh; echo more > skills/mine/more.md"),
      write("skills/mine/notes.md"),
      read("skills/mine/more.md"),
    ];
    const { agent, results } = await play(dir, steps);
    await agent.deleteThread("t");
    const { mode } = statSync(join(dir, "closed"));
    chmodSync(join(dir, "closed"), 0o700);
    expect(mode & 0o777).toBe(0o100);
    expect(results).toEqual([
      expect.stringContaining("minehi from the skill"),
      expect.stringContaining("Wrote"),
      "more\n",
    ]);
    expect(readdirSync(join(dir, "skills")).sort()).toEqual(["link", "mine"]);
    expect(readdirSync(join(dir, "skills/mine")).sort()).toEqual(["SKILL.md", "more.md", "notes.md"]);
  });
});
