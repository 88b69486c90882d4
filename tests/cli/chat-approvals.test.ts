import { realpathSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { summarizeFiles } from "../../src/cli/terminal/file-list.js";
import { Secrets } from "../../src/telemetry/secrets.js";
import { previewCall } from "../../src/tools/call-preview.js";
import { describePermissions } from "../../src/tools/permission-text.js";
import { Workspace } from "../../src/workspace/workspace.js";
import { startEndpoint } from "../support/endpoint.js";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";
import { lacks } from "../support/programs.js";
import { runCommand } from "../support/run-command.js";
import { openTerminal } from "../support/terminal.js";

const skills = tempFolder({
  "shop/SKILL.md": skillFile("shop"),
  "shop/scripts/hello.sh": "echo hello",
  "shop/tools.mjs": `const parameters = { type: "object", properties: { to: { type: "string" } } };
    export default [
      { name: "pay", description: "Pays.", parameters, run: async ({ to }) => "paid " + to },
      { name: "pay_two", description: "Pays twice.", readOnly: true, parameters,
        run: async (_, { call }) => [await call("pay", { to: "a" }), await call("pay", { to: "b" })] },
    ];`,
});
const call = (name, args = {}) => ({ calls: [{ name, args }] });
const pay = (to) => call("pay", { to });
const count = (text, part) => text.split(part).length - 1;

async function setUp(replies, settings = {}) {
  const endpoint = await startEndpoint(replies);
  onTestFinished(endpoint.close);
  const env = { ...endpoint.env, SKILLGATE_HOME: tempFolder({ "skillgate.yaml": settings }) };
  const command = (args, input = "") => runCommand([...args, "--skills", skills], { env, input });
  const results = () =>
    endpoint.requests.at(-1).messages.flatMap(({ role, content }) => (role === "tool" ? [content] : []));
  return { env, command, results, requests: endpoint.requests };
}

describe("answers", () => {
  test.each([
    ["y", 3],
    ["好的。", 3],
    ["c", 2],
    ["本次对话", 2],
    ["ａ", 1],
    ["总是", 1],
  ])("%s leaves %i questions for two calls in one chat and a call in the next", async (answer, questions) => {
    const { command, results } = await setUp([pay("a"), pay("b"), "Done.", pay("c"), "Done."]);
    const first = await command(["chat"], `/shop go\n${answer}\n${questions === 3 ? "y\n" : ""}`);
    expect(first.stderr).toContain("the agent may call pay with any arguments, without asking");
    expect(results()).toEqual(["paid a", "paid b"]);
    const second = await command(["chat"], `/shop go\n${questions > 1 ? "y\n" : ""}`);
    expect(results()).toEqual(["paid c"]);
    expect(count(first.stderr + second.stderr, "Approve?")).toBe(questions);
  });

  test("an answer that lasts covers the other calls of the same reply", async () => {
    const { command, results } = await setUp([{ calls: [...pay("a").calls, ...pay("b").calls] }, "Done."]);
    expect(count((await command(["chat"], "/shop go\nc\n")).stderr, "Approve?")).toBe(1);
    expect(results()).toEqual(["paid a", "paid b"]);
  });

  test("what cannot be remembered is not offered, and is not taken for a yes or a reason", async () => {
    const { command, results } = await setUp([pay("a"), "Done."], { approval: { ask: ["pay"] } });
    const { stderr } = await command(["chat"], "/shop go\nalways\n不\n");
    expect(stderr).toMatch(/Approve\? \[y\]es, \[e\]dit.*\nThat is not a choice/);
    expect(results()).toEqual(["Error: The user rejected this call, so it did not run."]);
  });

  test("permissions are put in words by kind, and an unknown one is shown as it is", () => {
    expect(describePermissions(["host a.test", "new thing", "host b.test"])).toBe(
      'let any command connect to a.test and b.test, and use "new thing"',
    );
  });

  test("a call that pauses twice is shown once", async () => {
    const { command } = await setUp([call("pay_two"), "Done."]);
    const { stderr } = await command(["chat"], "/shop go\ny\ny\n");
    expect(stderr.match(/\* pay.*/g)).toEqual(["* pay_two {}", '* pay {"to":"a"}', '* pay {"to":"b"}']);
  });
});

describe("what is approved", () => {
  async function preview(files, name, args) {
    const workspace = new Workspace(tempFolder(), "t");
    writeFiles(workspace.create(), files);
    const secrets = new Secrets();
    secrets.addWord("hunter2hunter2");
    const sections = await previewCall({ name, args }, { workspace, secrets });
    return sections.flatMap(({ title, lines }) => [title, ...lines]);
  }

  test("a write is a diff against the file, with its secrets hidden and unchanged", async () => {
    const args = { path: "a.txt", content: "[redacted]\n新\n" };
    expect(await preview({ "a.txt": "hunter2hunter2\n旧\n" }, "write_file", args)).toEqual([
      "Change a.txt",
      "@@ line 1",
      " [redacted]",
      "-旧",
      "+新",
    ]);
  });

  test("a file that is new, binary or outside the workspace is shown as all of its new text", async () => {
    const write = (path) => preview({ "a.bin": new Uint8Array([0, 1]) }, "write_file", { path, content: "x\n" });
    expect(await write("new/b.txt")).toEqual(["New file new/b.txt", "+x"]);
    expect(await write("a.bin")).toEqual(["Replace all of a.bin with", "+x"]);
    expect(await write("../b.txt")).toEqual(["Replace all of ../b.txt with", "+x"]);
  });

  test("an edit shows each place that it changes, or else its two texts", async () => {
    const edit = (more) => preview({ a: "x\r\ny\r\nx\r\n" }, "edit_file", { path: "a", new_text: "$&", ...more });
    expect(await edit({ old_text: "x", all: true })).toEqual(["Change a", "@@ line 1", "-x", "+$&", " y", "-x", "+$&"]);
    expect(await edit({ old_text: "z" })).toEqual(["In a, replace one match", "-z", "+$&"]);
  });

  test("invisible characters and further arguments are shown", async () => {
    const args = { command: "ls\x1b[2K\r\u202e\u3164\u00a0\nrm a", "b\n": "\u200b" };
    expect(await preview({}, "run_command", args)).toEqual([
      "Command",
      "ls\\u{1b}[2K\\u{d}\\u{202e}\\u{3164}\\u{a0}",
      "rm a",
      "Arguments",
      'b\\u{a}: "\\u{200b}"',
    ]);
  });

  test("run prints a waiting script line by line", async () => {
    const { command } = await setUp([call("run_command", { command: 'echo "a"\necho b' })], {
      approval: { ask: ["run_command"] },
    });
    const { status, stderr } = await command(["run", "/shop go"]);
    expect([status, stderr]).toEqual([3, expect.stringContaining('  Command\n  │ echo "a"\n  │ echo b\n')]);
  });
});

describe.skipIf(lacks("bwrap"))("a command's output", () => {
  const shell = (command) => ({ name: "run_command", args: { command } });

  test("is folded to its start and its true end, and /output unfolds it", async () => {
    const { command } = await setUp([{ calls: [shell("seq 900; exit 4")] }, "Done."]);
    const { stderr } = await command(["chat"], "/shop go\n/output\n");
    expect(stderr).toMatch(/status 4.\n {4}1\n {4}2\n {4}3\n {4}... 893 more lines \(\/output shows them\)\n {4}897\n/);
    expect(stderr).toMatch(/\$ seq 900.*\n.*\n(\d+\n){900}/);
  });

  test("is named when a reply has several commands", async () => {
    const { command } = await setUp([{ calls: [shell("echo a"), shell("echo b")] }, "Done."]);
    expect((await command(["run", "/shop go"])).stderr).toContain(
      "  Output of echo a\n    a\n  Output of echo b\n    b\n",
    );
  });
});

test("the list of files leaves out by-products, and stays short", () => {
  const many = (pattern, length) => Array.from({ length }, (_, index) => pattern.replace("#", `${index}`));
  const list = (paths) => {
    const root = tempFolder(Object.fromEntries([...paths, "source.zip"].map((path) => [path, ""])));
    const files = paths.map((path) => join(root, path));
    return summarizeFiles(files, root).map((line) => line.replace(root, ".").replaceAll("\\", "/"));
  };
  const noise = ["node_modules/a/b.js", ".cache/x", "results/0123456789ab.txt", "package-lock.json"];
  const unpacked = ["work/doc/[Content_Types].xml", "work/doc/word/document.xml", ...many("source/#.c", 9)];
  expect(list([...noise, ...unpacked, ...many("pages/#.png", 6), "results/totals.csv", "报告.docx"])).toEqual([
    "File: ./报告.docx",
    "Folder: ./pages (6 files)",
    "File: ./results/totals.csv",
  ]);
  expect(list(["source/edited.c"])).toEqual(["File: ./source/edited.c"]);
  expect(list(many("#.txt", 30)).slice(7)).toEqual(["And 23 more in ."]);
});

describe("finding a thread", () => {
  const ids = ["1a2b3c4d-0000-4000-8000-000000000000", "1a2b3c99-0000-4000-8000-000000000000", "work-2"];

  async function withThreads() {
    const context = await setUp((_, index) => `Answer ${index}.`);
    for (const id of ids) await context.command(["run", `About ${id}`, "--thread", id]);
    return context;
  }

  test("the start of an id finds its thread, and a new short name starts one", async () => {
    const { command } = await withThreads();
    const { stdout, stderr } = await command(["chat", "--thread", "1a2b3c4"]);
    expect(stderr).toContain(`Resumed thread ${ids[0]}\n\n> About ${ids[0]}\nAnswer 0.\n`);
    expect(stdout).toBe("");
    for (const [given, thread] of [
      ["1a2b3c99", ids[1]],
      ["1", "1"],
      ["1a2b", "1a2b"],
      ["work", "work"],
    ])
      expect((await command(["run", "hi", "--json", "--thread", given])).json.thread).toBe(thread);
    expect((await command(["threads", "delete", "1a2b3c99", "--json"])).json).toEqual({ deleted: ids[1] });
  });

  test("a start that fits two threads is refused, with both", async () => {
    const { command, requests } = await withThreads();
    for (const words of ["chat --thread", "run hi --thread", "draft --thread", "threads delete"]) {
      const { status, stderr } = await command([...words.split(" "), "1a2b3c"]);
      expect([status, stderr]).toEqual([2, expect.stringMatching(/2 threads.*About 1a2b3c99.*About 1a2b3c4d/s)]);
    }
    expect(requests).toHaveLength(3);
  });

  test("--continue goes back to a thread's folder, and with --dir keeps to that folder's threads", async () => {
    const { command } = await setUp((_, index) => `Answer ${index}.`);
    const [first, second] = [tempFolder(), tempFolder()].map((folder) => realpathSync(folder));
    await command(["run", "first", "--dir", first]);
    await command(["run", "second", "--dir", second]);
    const latest = await command(["chat", "--continue"]);
    expect(latest.stderr).toContain(`Working in ${second}\n`);
    expect(latest.stderr).toContain(`--dir ${JSON.stringify(second)}`);
    expect((await command(["chat", "--continue", "--dir", first])).stderr).toContain("> first\nAnswer 0.");
  });

  test("--continue takes the thread that was used last, and shows its last turns", async () => {
    const { command } = await setUp((_, index) => `Answer ${index}.`);
    expect((await command(["chat", "--continue"], "one\n")).stderr).toMatch(/no thread to continue.*New thread/s);
    await command(["chat"], "a\nb\nc\nd\n");
    expect((await command(["chat", "--continue"])).stderr).toMatch(/1 earlier turn\n\n> b\nAnswer 2.*> d\nAnswer 4/s);
  });
});

test.skipIf(lacks("tmux"))("in a terminal, Tab completes a path after @, with quotes where it needs them", async () => {
  const folder = tempFolder({ "docs/文章 一.md": "" });
  const terminal = openTerminal(["chat", "--skills", skills], { env: (await setUp([])).env, columns: 250 });
  await terminal.waitFor(/\n>$/);
  terminal.type(`把@${folder}/do`);
  terminal.press("Tab");
  await terminal.waitFor(/docs\/$/);
  terminal.press("Tab");
  await terminal.waitFor(`> 把@"${folder}/docs/文章 一.md"`);
});
