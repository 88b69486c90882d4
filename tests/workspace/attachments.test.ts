import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findAttachments } from "../../src/cli/chat/attachments.js";
import { Workspace } from "../../src/workspace/workspace.js";
import { repository, skillFile, tempFolder, writeFiles } from "../support/files.js";
import { runCommand } from "../support/run-command.js";

function startIn(folder) {
  const before = process.cwd();
  process.chdir(folder);
  onTestFinished(() => process.chdir(before));
  return new Workspace(tempFolder(), "t");
}

test("a file attached again is the edited copy, until the user's own has changed", async () => {
  const workspace = startIn(tempFolder({ "budget.xlsx": "first" }));
  const attach = async () => {
    const name = await workspace.copyIn("budget.xlsx");
    return [name, readFileSync(workspace.resolve(name), "utf8")];
  };
  await attach();
  await workspace.write("budget.xlsx", "edited");
  expect(await attach()).toEqual(["budget.xlsx", "edited"]);
  writeFiles(".", { "budget.xlsx": "second" });
  expect(await attach()).toEqual(["budget-2.xlsx", "second"]);
  writeFiles(".", { "budget.xlsx": "third" });
  expect(await attach()).toEqual(["budget-2.xlsx", "third"]);
});

test("two files that are given by full paths and share a name both arrive", async () => {
  const workspace = startIn(tempFolder());
  const attach = (text) => workspace.copyIn(join(tempFolder({ "a.csv": text }), "a.csv"));
  expect([await attach("one"), await attach("two")]).toEqual(["a.csv", "a-2.csv"]);
});

test("folders and relative paths are kept, without keys or packages", async () => {
  const workspace = startIn(
    tempFolder({ "src/app.js": "", "src/a/b.js": "", "src/.env": "", "src/node_modules/c": "" }),
  );
  expect(await workspace.copyIn("src/app.js")).toBe("src/app.js");
  expect(await workspace.copyIn("src/")).toBe("src");
  expect(readdirSync(join(workspace.folder, "src"), { recursive: true }).sort()).toEqual(["a", "a/b.js", "app.js"]);
});

test.each([
  ["把@文章.md转成网页", "把文章.md转成网页", ["文章.md"], undefined],
  ["比较@文章.md和@src/app.js的风格", "比较文章.md和src/app.js的风格", ["文章.md", "src/app.js"], undefined],
  ["Review @../proj.", "Review proj.", ["../proj"], '--dir "../proj"'],
  ["Read @nope.txt", "Read @nope.txt", [], "@nope.txt names no file"],
  ["看@src/没有.md", "看@src/没有.md", [], "names no file"],
  ["Ask @ada or ada@example.com about @types/node", "Ask @ada or ada@example.com about @types/node", [], undefined],
])("%s", (message, prompt, files, notice) => {
  startIn(join(tempFolder({ "here/文章.md": "", "here/src/app.js": "", "proj/a": "" }), "here"));
  expect(findAttachments(message)).toEqual({ prompt, files, notices: notice ? [expect.stringContaining(notice)] : [] });
});

const filesystem = join(repository, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
const plainServer = `import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "p", version: "1" } }),
    "tools/list": () => ({ tools: [{ name: "read_text_file", inputSchema: { type: "object" } }] }),
    "tools/call": () => ({ content: [{ type: "text", text: params.arguments.repo ? params.arguments.path : readFileSync(params.arguments.path, "utf8") }] }),
  }[method]?.();
  const reply = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}`;
const skills = tempFolder({
  "real/SKILL.md": skillFile("real"),
  "real/mcp.json": { fs: { command: process.execPath, args: [filesystem, "$".concat("{SKILLGATE_WORKSPACE}")] } },
  "plain/SKILL.md": skillFile("plain"),
  "plain/server.mjs": plainServer,
  "plain/mcp.json": { fs: { command: process.execPath, args: ["server.mjs"] } },
});

test.each([
  ["real", "--file notes.txt", { path: "notes.txt" }, "Buy milk."],
  ["real", "--dir .", { path: "notes.txt" }, "Buy milk."],
  ["real", "--dir .", { path: ".env" }, "stays unread"],
  ["plain", "--file notes.txt", { path: "notes.txt" }, "Buy milk."],
  ["plain", "--dir .", { path: "notes.txt", repo: "remote" }, /^notes.txt/],
])("the %s stdio server, with %s, gets %j", async (skill, option, args, expected) => {
  const cwd = tempFolder({ "notes.txt": "Buy milk.", ".env": "WORD=aubergine" });
  const line = ["call", skill, "read_text_file", JSON.stringify(args), ...option.split(" "), "--skills", skills];
  const { stdout, stderr } = await runCommand(line, { cwd });
  expect(stdout + stderr).toMatch(expected);
});
