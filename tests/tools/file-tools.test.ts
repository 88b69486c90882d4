import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { tool } from "@langchain/core/tools";
import fc from "fast-check";
import { zipSync } from "fflate";
import iconv from "iconv-lite";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { runTurn } from "../../src/adapters/graph/turn.js";
import { applyEdit } from "../../src/tools/builtin/exact-edit.js";
import { adapters, load } from "../support/adapters.js";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";

const KEY = "sk-proj-4fJ9xQ2mZ7bT1cV8nK3pL6wR";
const png = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
const jpeg = Buffer.from("ffd8ffe000104a46494600010100000100010000ffd9", "hex");
const ownTool = (name) =>
  `export default [{ name: "${name}", readOnly: true, parameters: { type: "object" }, run: () => "its own" }];`;
const skills = [
  tempFolder({
    "design/SKILL.md": skillFile("design", "Make bold pages."),
    "guide/SKILL.md": skillFile("guide"),
    "guide/references/fonts.md": "Avoid Arial.\n",
    "guide/.env": "Arial=hidden\n",
    "maps/SKILL.md": skillFile("maps", "Save the route with write_file or edit_file."),
    "maps/tools.mjs": ownTool("route"),
    "notes/SKILL.md": skillFile("notes"),
    "notes/tools.mjs": ownTool("search_files"),
  }),
];
const WORKSPACE_TOOLS = ["write_file", "edit_file", "search_files", "run_command"];
const imagesIn = ({ messages }) =>
  messages.flatMap(({ content }) => content).flatMap((block) => block.image_url?.url ?? []);
const dataUrl = (type, bytes) => `data:image/${type};base64,${bytes.toString("base64")}`;

/** A thread whose workspace holds these files. `use` calls one tool, and gives its result. */
async function workspaceWith(files, options = {}) {
  vi.stubEnv("SHOP_API_KEY", KEY);
  onTestFinished(() => vi.unstubAllEnvs());
  const home = tempFolder({ ".gitignore": "*\n" });
  const chat = await adapters[0].start({ skills, home, ...options });
  await chat.say("/design", call("write_file", { path: "first", content: "" }), "ok");
  const folder = writeFiles(join(home, "workspaces", readdirSync(join(home, "workspaces"))[0]), files);
  const use = async (name, args) => (await chat.say("Go on", call(name, args), "ok")).toolCalls[0].result;
  const edit = (path, old_text, new_text, all?) => use("edit_file", { path, old_text, new_text, all });
  return { chat, folder, use, edit, bytesOf: (path) => readFileSync(join(folder, path)) };
}

describe.each(adapters)("the workspace's tools in the $name", ({ start }) => {
  test("come with a skill that has only instructions, which can then write a page", async () => {
    const chat = await start({ skills });
    const write = call("write_file", { path: "index.html", content: "<h1>Hi</h1>" });
    const expectTools = ["load_skill", "unload_skill", ...WORKSPACE_TOOLS];
    const turn = await chat.say("A page, please", load("design"), { ...write, expectTools }, "Done");
    expect(turn.toolCalls[1]).toMatchObject({ ok: true, result: "Wrote index.html." });
  });

  test("stay locked beside a skill's own tools, and the error blames no skill", async () => {
    const chat = await start({ skills });
    const turn = await chat.say("Hi", call("write_file"), call("edit_file"), load("maps"), call("write_file"), "No");
    for (const index of [0, 1, 3])
      expect(turn.toolCalls[index].result).toMatch(/^[^"]*"\w+_file"[^"]*It is built in[^"]*$/);
  });

  test("give way to a skill's or the host's tool of the same name", async () => {
    const tools = [tool(async () => "the host's", { name: "edit_file", schema: z.object({}) })];
    const chat = await start({ skills, tools });
    const search = call("search_files", { text: "absent" });
    const steps = [search, load("notes"), search, call("edit_file"), call("unload_skill", { name: "notes" }), search];
    const { toolCalls } = await chat.say("/design", ...steps, "ok");
    const ours = expect.stringContaining("Nothing matches");
    expect([0, 2, 3, 5].map((index) => toolCalls[index].result)).toEqual([ours, "its own", "the host's", ours]);
  });

  test("answer to Claude Code's names", async () => {
    const chat = await start({ skills, approval: { deny: ["Edit", "Glob"] } });
    const { toolCalls } = await chat.say("/design", call("edit_file"), call("search_files"), call("Grep"), "ok");
    expect(toolCalls.map(({ result }) => /does not allow|called search_files/.exec(result)?.[0])).toEqual([
      "does not allow",
      "does not allow",
      "called search_files",
    ]);
  });
});

describe("edit_file", () => {
  test.each([
    ["utf8", "\uFEFF", "价格"],
    ["gbk", "", "价格"],
    ["utf16le", "\uFEFF", "上价格"],
    ["utf16be", "\uFEFF", "价格"],
    ["utf16le", "", "上价格"],
    ["utf16be", "", "上价格"],
    ["latin1", "", "Müller café"],
  ])("keeps %s with the mark %j, line endings, the mode and a secret", async (encoding, bom, word) => {
    const file = (middle) => iconv.encode(`${bom}${word}\r\n${middle}\r\nkey=${KEY}\nend`, encoding);
    const { edit, use, bytesOf, folder } = await workspaceWith({ "a.ini": file("one\r\ntwo") });
    chmodSync(join(folder, "a.ini"), 0o754);
    expect(await use("read_file", { path: "a.ini" })).toContain(`${word}\r\none`);
    expect(await edit("a.ini", "one\ntwo", `$&\n${word}\n3`)).toBe("Edited a.ini at line 2.");
    expect(bytesOf("a.ini")).toEqual(file(`$&\r\n${word}\r\n3`));
    if (process.platform !== "win32") expect(statSync(join(folder, "a.ini")).mode & 0o777).toBe(0o754);
    expect(readdirSync(folder)).toEqual(["a.ini", "first"]);
  });

  test("says why it failed, and changes nothing", async () => {
    const code = `if (a) {\n\treturn "Total";\n}\nx = 1;\nx = 1;\nkey=${KEY}\n`;
    const gbk = iconv.encode("价格", "gbk");
    const { edit, bytesOf, chat } = await workspaceWith({ "a.js": code, "b.txt": gbk, "c.png": png });
    await chat.say("/guide", "ok");
    for (const [args, reason] of [
      [
        ["a.js", 'if (a) {\n  return "Total";', ""],
        /spaces or tabs. From line 1, the file has:\nif \(a\) \{\n\treturn/,
      ],
      [["a.js", "total", "sum"], /letter case. From line 2/],
      [["a.js", 'return "Totals";', "0"], /nearest text differs. From line 2/],
      [["a.js", "something else", "x = 1"], /already there, on line 4/],
      [["a.js", "x = 1", "x = 2"], /2 places \(line 4, 5\)/],
      [["a.js", "", "x"], /is empty/],
      [["a.js", KEY.slice(0, 12), "x"], /not in the file/],
      [["a.js", "dact", "x"], /a part of \[redacted\]/],
      [["a.js", "key=", "other="], /stands for a secret/],
      [["b.txt", "价", "😀"], /GBK, which lacks/],
      [["c.png", "PNG", "x"], /it is PNG \(image\/png\)/],
      [["none.js", "a", "b"], /not a file/],
      [["../a.js", "a", "b"], /outside the workspace/],
      [["skills/guide/references/fonts.md", "Arial", "b"], /read-only/],
      [["references/fonts.md", "Arial", "b"], /read-only/],
    ])
      expect(await edit(...args)).toMatch(reason);
    expect([bytesOf("a.js").toString(), bytesOf("b.txt")]).toEqual([code, gbk]);
    expect(await edit("a.js", "x = 1", "x = 2", true)).toBe("Edited a.js in 2 places, from line 4.");
    await edit("a.js", "key=[redacted]", "// Ours.\nkey=[redacted]");
    expect(bytesOf("a.js").toString()).toContain(`x = 2;\nx = 2;\n// Ours.\nkey=${KEY}\n`);
  });

  test("replaces as replaceAll does, whatever the line endings", () => {
    const text = (minLength) => fc.string({ unit: fc.constantFrom("a", "b", "\n", "😀"), minLength, maxLength: 8 });
    const property = fc.property(
      text(0),
      text(1),
      text(0),
      fc.constantFrom("\n", "\r\n"),
      (around, old_text, new_text, end) => {
        fc.pre(old_text !== new_text);
        const before = `\n${around}${old_text}${around}`;
        const edited = applyEdit(before.replaceAll("\n", end), { old_text, new_text, all: true });
        expect(edited.text).toBe(before.replaceAll(old_text, new_text).replaceAll("\n", end));
      },
    );
    fc.assert(property, { seed: 1 });
  });
});

describe("search_files", () => {
  const project = {
    ".gitignore": "dist/\n*.log\n",
    ".github/ci.yml": "load\n",
    "src/.gitignore": "made.js\n",
    "src/app.js": `const a = 1;\r\nload(a[0]);\r\n${"价".repeat(500)} needle ${"y".repeat(500)}`,
    "src/made.js": "load(",
    "src/deep/b.ts": "Load\n",
    "dist/app.js": "load(",
    "node_modules/p/index.js": "load(",
    "run.log": "load(",
    "gbk.txt": iconv.encode("第一行\n今天的价格\n", "gbk"),
    "wide.txt": iconv.encode("今天的价格\n", "utf-16"),
    "logo.png": png,
  };

  test("finds files and lines, other than ignored ones", async () => {
    const { use, chat, folder } = await workspaceWith(project);
    symlinkSync(tempFolder({ "outside.js": "load(" }), join(folder, "link"), "junction");
    await chat.say("/guide", "ok");
    for (const [args, found] of [
      [{ glob: "*.js" }, "src/app.js"],
      [{ glob: "./src/*.{js,ts}" }, "src/app.js"],
      [{ glob: "src/deep" }, "src/deep/b.ts"],
      [{ glob: "**/*.md" }, "skills/guide/references/fonts.md"],
      [{ text: "load(" }, "src/app.js:2: load(a[0]);"],
      [{ text: "a[0]);" }, "src/app.js:2: load(a[0]);"],
      [{ text: "a = \\d;$" }, "src/app.js:1: const a = 1;"],
      [{ text: "^load$" }, ".github/ci.yml:1: load\nsrc/deep/b.ts:1: Load"],
      [{ text: "Load", glob: "**/*" }, "src/deep/b.ts:1: Load"],
      [{ text: "价格" }, "gbk.txt:2: 今天的价格\nwide.txt:1: 今天的价格"],
      [{ text: "Arial" }, "skills/guide/references/fonts.md:1: Avoid Arial."],
      [{ text: "needle" }, expect.stringMatching(/^src\/app.js:3: …价{39} needle y+…$/)],
      [{ text: "PNG" }, expect.stringContaining("Nothing matches")],
      [{ text: "--version" }, expect.stringContaining("Nothing matches")],
      [{ glob: "../*" }, expect.stringContaining("outside the workspace")],
    ])
      expect(await use("search_files", args), JSON.stringify(args)).toEqual(found);
  });

  test("neither shows a secret nor confirms a guess at one", async () => {
    const { use } = await workspaceWith({ "a.ini": `key=${KEY}\n` });
    expect(await use("search_files", { text: "key" })).toBe("a.ini:1: key=[redacted]");
    expect(await use("search_files", { text: "key=sk-p" })).toMatch(/^Nothing matches/);
  });

  test("ends on a pattern that would backtrack, and on too many matches", async () => {
    const { use } = await workspaceWith({ ["a".repeat(200)]: `${"a".repeat(5000)}!\n${"row\n".repeat(500)}` });
    expect(await use("search_files", { text: "^(a+)+$" })).toMatch(/^Nothing matches/);
    expect(await use("search_files", { glob: `${"*a".repeat(20)}*b` })).toMatch(/too complex|Nothing matches/);
    expect(await use("search_files", { text: "row", glob: "*" })).toMatch(/row/);
    const many = await workspaceWith({ "a.txt": "row\n".repeat(500) });
    expect(await many.use("search_files", { text: "row" })).toMatch(/a.txt:100: row\n\[There are more/);
  });
});

describe("images and other binary files", () => {
  test("an image that is read is shown for the rest of the turn, with the type that its content has", async () => {
    const { chat } = await workspaceWith({ "a.jpg": jpeg, "b.jpg": png });
    const turn = await chat.say(
      "Look",
      call("read_file", { path: "a.jpg" }),
      call("read_file", { path: "b.jpg" }),
      "ok",
    );
    const [first, second] = [dataUrl("jpeg", jpeg), dataUrl("png", png)];
    expect(turn.modelCalls.map(imagesIn)).toEqual([[], [first], [first, second]]);
    expect(JSON.stringify(turn.messages)).not.toContain(png.toString("base64"));
    expect((await chat.say("Thanks", "ok")).modelCalls.map(imagesIn)).toEqual([[]]);
  });

  test("a model that takes no images is told so", async () => {
    const { chat } = await workspaceWith({ "a.jpg": jpeg }, { modelTakesImages: false });
    const [, after] = (await chat.say("Look", call("read_file", { path: "a.jpg" }), "ok")).modelCalls;
    expect([imagesIn(after), after.text]).toEqual([[], expect.stringMatching(/image\/jpeg[\s\S]*cannot see images/)]);
  });

  test("any other is named by its kind", async () => {
    const huge = Buffer.concat([png, Buffer.alloc(6e6)]);
    const files = {
      zip: zipSync({ a: png }),
      pdf: Buffer.from("%PDF-1.7\n\0\x01"),
      raw: Buffer.from([7, 0, 1, 200]),
      huge,
    };
    const { use } = await workspaceWith(files);
    for (const [path, kind] of Object.entries({ zip: "ZIP", pdf: "PDF", raw: "binary data", huge: "over 5 MB" }))
      expect(await use("read_file", { path })).toContain(kind);
  });

  test("an attached image stays in view while a skill is loaded", async () => {
    const model = scriptedModel([load("design"), "A dot."]);
    const agent = await adapters[0].create({ skills, model, home: tempFolder() });
    const folder = tempFolder({ "a.txt": "Text", "dot, small.png": png });
    const files = readdirSync(folder).map((name) => join(folder, name));
    await runTurn(agent, { thread: "t", prompt: "/guide What is it?", files });
    expect(model.calls.map(imagesIn)).toEqual([[dataUrl("png", png)], [dataUrl("png", png)]]);
  });
});

test("in the user's folder, key files stay unsearched, an image leaves no copy, and an edit needs approval", async () => {
  const files = {
    ".env": "PORT=1",
    "a.png": png,
    "certs/a.pem": "-----BEGIN PRIVATE KEY-----\nPORT",
    "src/a.js": "PORT",
    "src/made.js": "PORT",
  };
  const repository = tempFolder({ ".git/HEAD": "", ".gitignore": "made.js\n" });
  const dir = writeFiles(join(repository, "app"), files);
  const chat = await adapters[0].start({ skills, dir });
  const searches = [call("search_files"), call("search_files", { text: "PORT" })];
  const turn = await chat.say("Look", ...searches, call("read_file", { path: "a.png" }), "ok");
  expect(turn.toolCalls.slice(0, 2).map(({ result }) => result)).toEqual(["a.png\nsrc/a.js", "src/a.js:1: PORT"]);
  expect(imagesIn(turn.modelCalls.at(-1))).toEqual([dataUrl("png", png)]);
  expect(readdirSync(dir)).toEqual([".env", "a.png", "certs", "src"]);

  const asked = await chat.say("Edit", call("edit_file", { path: "src/a.js", old_text: "PORT", new_text: "HOST" }));
  expect(asked.waiting?.actionRequests).toMatchObject([{ name: "edit_file" }]);
  await chat.decide([{ type: "approve" }], "Done");
  expect(readFileSync(join(dir, "src/a.js"), "utf8")).toBe("HOST");
});
