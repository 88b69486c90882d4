import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import stringWidth from "string-width";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parseBlocks, renderBlocks } from "../../src/cli/chat/markdown.js";
import { plain } from "../../src/cli/terminal/plain.js";
import { cli, startCli } from "../support/cli.js";
import { startEndpoint } from "../support/endpoint.js";
import { repository, skillFile, tempFolder } from "../support/files.js";
import { lacks } from "../support/programs.js";
import { runCommand } from "../support/run-command.js";
import { openTerminal } from "../support/terminal.js";

const skills = tempFolder({
  "notes/SKILL.md": skillFile("notes"),
  "tide-table/SKILL.md": skillFile("tide-table"),
  "tide-table/tools.mjs": `const parameters = { type: "object", properties: { port: { type: "string" } } };
    export default [
      { name: "tide", description: "Tides.", readOnly: true, parameters, run: async () => ({ high: "06:10" }) },
      { name: "wait", description: "Never ends.", readOnly: true, parameters, run: () => new Promise(() => {}) },
    ];`,
});
const args = ["chat", "--skills", skills];
const call = (name, args = {}) => ({ calls: [{ name, args }] });
const never = new Promise(() => {});

async function setUp(replies) {
  const endpoint = await startEndpoint(replies);
  onTestFinished(endpoint.close);
  const env = { ...endpoint.env, SKILLGATE_HOME: tempFolder() };
  const prompts = (index) =>
    endpoint.requests[index].messages.filter(({ role }) => role === "user").map(({ content }) => content);
  return { env, prompts, requests: endpoint.requests };
}

/** A streamed reply that stops after `first` until `release` is called. */
function held(first, rest = "") {
  let release = () => {};
  const released = new Promise((resolve) => {
    release = resolve;
  });
  async function* text() {
    yield first;
    await released;
    yield rest;
  }
  return { text: text(), release };
}

describe("with piped input", () => {
  test("answers go to standard output as plain text, and all else to standard error", async () => {
    const { env } = await setUp([
      call("load_skill", { name: "tide-table" }),
      call("tide", { port: "青岛" }),
      "**高潮** 06:10",
      { text: ["\x1b]0;title\x07Bye\x1b[2J", "\x1b", "[H."] },
    ]);
    const input = "青岛的潮汐\r\n\n/skills\nthanks";
    const { status, stdout, stderr } = await cli(args, { env: { ...env, CI: "true" }, input });
    expect({ status, stdout }).toEqual({ status: 0, stdout: "**高潮** 06:10\nBye[H.\n" });
    expect(stderr).toContain('+ Loaded tide-table (tide, wait)\n* tide {"port":"青岛"}\n');
    expect(stderr).toContain("skills: tide-table | new: tide-table | tools: load_skill, tide | tokens: 300 in, 60 out");
    expect(stderr).toContain("skills: tide-table | new: none | tools: none | tokens: 100 in, 20 out");
    expect(stderr).toMatch(/^ {3}notes {7}Use when.*\n\* {2}tide-table {2}Use when/m);
    expect(stderr).not.toContain("\x1b");
  });

  test("/name loads a skill, /new starts afresh, and the id that was shown resumes a thread", async () => {
    const { env, prompts } = await setUp(["A", "B", "C"]);
    const { stderr } = await runCommand(args, { env, input: "/notes one\n/help\n/new\ntwo\n" });
    expect(stderr).toMatch(/skills: notes \| new: notes.*Ctrl-C.*skills: none/s);
    expect(prompts(1)).toEqual(["two"]);
    const [first, second] = [...stderr.matchAll(/New thread (\S+)/g)].map((match) => match[1]);
    expect(stderr).toContain(`skillgate chat --thread ${second}`);
    const resumed = await runCommand([...args, "--thread", first], { env, input: "three\n" });
    expect(resumed.stderr).toContain(`Resumed thread ${first} (skills: notes)`);
    expect(prompts(2).join()).toMatch(/one.*three/s);
  });

  test.each(["q", "quit", "exit"])("%s leaves while the pipe is still open", async (word) => {
    const { env, requests } = await setUp([]);
    const { child, finished } = startCli(args, { env });
    child.stdin.write(`${word}\nnever sent\n`);
    expect((await finished).status).toBe(0);
    expect(requests).toEqual([]);
  });

  test("a failed turn is shown and the chat goes on", async () => {
    const { env } = await setUp([undefined, "Back."]);
    const { stdout, stderr } = await runCommand(args, { env, input: "one\ntwo\n" });
    expect(stderr).toMatch(/^Error: .*no reply for request 1/m);
    expect(stdout).toBe("Back.\n");
  });

  test.skipIf(process.platform === "win32")("SIGINT cancels the running turn, and between turns leaves", async () => {
    const { env } = await setUp([held("Partial"), "Next."]);
    const { child, output, finished } = startCli(args, { env });
    child.stdin.write("one\ntwo\n");
    await vi.waitFor(() => expect(output.stdout).toBe("Partial"), { timeout: 30_000 });
    child.kill("SIGINT");
    await vi.waitFor(() => expect(output.stderr).toMatch(/Cancelled.*tokens/s), { timeout: 30_000 });
    child.kill("SIGINT");
    expect(await finished).toMatchObject({ status: 0, stdout: "Partial\nNext.\n" });
  });

  test("text is printed as it arrives, and lines sent meanwhile are kept", async () => {
    const reply = held("Early", " late");
    const { env, prompts } = await setUp([reply, "B", "C"]);
    const { child, output, finished } = startCli(args, { env });
    child.stdin.write("one\n");
    await vi.waitFor(() => expect(output.stdout).toBe("Early"), { timeout: 30_000 });
    child.stdin.end("two\nthree\n");
    reply.release();
    expect((await finished).stdout).toBe("Early late\nB\nC\n");
    expect(prompts(2)).toEqual(["one", "two", "three"]);
  });
});

describe.skipIf(lacks("tmux"))("in a terminal", () => {
  const atPrompt = /\n>$/;

  async function open(env, options = {}) {
    const terminal = openTerminal(args, { env, ...options });
    await terminal.waitFor(atPrompt);
    return terminal;
  }

  test("Markdown is rendered as it arrives, and a Chinese table lines up within the screen", async () => {
    const table = `| 城市 | Note | 温度 |\n|---|---|--:|\n| 北京 | ${"晴转多云".repeat(9)} | 3 |\n| Xi'an | ok | 12 |`;
    const reply = held("# 天气\n\n**注意：**带伞，3~9℃ 或 4~8℃", `\n\n3. **早**\n   - \`a\`\n\n${table}`);
    const terminal = await open((await setUp([reply])).env, { columns: 50 });
    terminal.enter("go");
    await terminal.waitFor("天气\n\n注意：带伞，3~9℃ 或 4~8℃");
    reply.release();
    await terminal.waitFor(atPrompt);
    expect(terminal.screen()).toContain("> go\n天气\n\n注意：带伞，3~9℃ 或 4~8℃\n\n3. 早\n   • a\n\n城市");
    const rows = terminal.screen().match(/^.*│.*│.*$/gm);
    expect(rows).toHaveLength(5);
    const borders = rows.map((row) => `${row.split("│", 2).map((cell) => stringWidth(cell))}`);
    expect(new Set(borders).size).toBe(1);
  });

  test("an answer taller than the screen is printed exactly once", async () => {
    const items = Array.from({ length: 40 }, (_, index) => `第${index}项`);
    const reply = held(items.map((item) => `- ${item}\n`).join(""), "\nOne.\n\nTwo.\n\nThree.");
    const terminal = await open((await setUp([reply])).env, { rows: 10 });
    terminal.enter("go");
    await terminal.waitFor("第39项");
    reply.release();
    await terminal.waitFor(atPrompt);
    expect(terminal.screen()).toContain(`> go\n${items.map((item) => `• ${item}\n`).join("")}\nOne.\n\nTwo.\n\nThree.`);
  });

  test("Ctrl-C cancels an answer or a tool call, then clears the line, then leaves", async () => {
    const { env, requests } = await setUp((_, index) => [held("Partial"), never, call("wait"), "Still here."][index]);
    const terminal = await open(env);
    for (const [message, hasStarted] of [
      ["one", () => terminal.waitFor("Partial")],
      ["two", () => vi.waitFor(() => expect(requests).toHaveLength(2), { timeout: 30_000 })],
      ["/tide-table three", () => terminal.waitFor("* wait")],
    ]) {
      terminal.enter(message);
      await hasStarted();
      terminal.press("C-c");
      await terminal.waitFor(/Cancelled\.\n\n>$/);
    }
    terminal.enter("four");
    await terminal.waitFor(/Still here.*\n>$/s);
    // Providers refuse a history in which a call has no result.
    const { messages } = requests[3];
    const calls = messages.flatMap((message) => message.tool_calls ?? []).map(({ id }) => id);
    expect(messages.filter(({ role }) => role === "tool").map((message) => message.tool_call_id)).toEqual(calls);
    terminal.type("draft");
    await terminal.waitFor("> draft");
    terminal.press("Left", "C-c");
    await terminal.waitFor(atPrompt);
    terminal.press("C-c");
    await terminal.waitFor("[exit 0]");
  });

  test("Tab completes commands and skills", async () => {
    const terminal = await open((await setUp([])).env);
    terminal.type("/");
    terminal.press("Tab", "Tab");
    await terminal.waitFor(/\/skills.*\/new.*\/notes.*\/tide-table/s);
    terminal.type("TIDE_");
    terminal.press("Tab");
    await terminal.waitFor(/> \/tide-table$/);
  });

  test("keys typed during a turn wait for the prompt", async () => {
    const reply = held("Early", " late");
    const { env, prompts } = await setUp([reply, "Second."]);
    const terminal = await open(env);
    terminal.enter("one");
    await terminal.waitFor("Early");
    terminal.enter("第二");
    terminal.type("thr");
    reply.release();
    await terminal.waitFor(/Early late\n.*> 第二\nSecond.*> thr$/s);
    expect(prompts(1)).toEqual(["one", "第二"]);
  });

  test("a paste is one message, which a later run recalls from a private file", async () => {
    const { env, prompts } = await setUp(["A.", "B."]);
    const pasted = "第一行\n\tq\nlast";
    const first = await open(env);
    first.paste(pasted);
    first.press("Enter", "C-d");
    await first.waitFor("[exit 0]");
    const second = await open(env);
    second.press("Up", "Enter");
    await second.waitFor("B.");
    expect([prompts(0), prompts(1)]).toEqual([[pasted], [pasted]]);

    const file = join(env.SKILLGATE_HOME, "chat-history.json");
    expect(statSync(file).mode & 0o777).toBe(0o600);
    writeFileSync(file, '{"version":2}');
    const third = await open(env);
    third.enter("/help");
    await third.waitFor(/history is not being saved.*Leave/s);
    expect(readFileSync(file, "utf8")).toBe('{"version":2}');
  });

  test("a question in the middle of a turn is not answered by keys typed before it", async () => {
    const folder = tempFolder({
      "ask.mjs": `import { LineInput } from "${pathToFileURL(join(repository, "dist", "cli", "chat", "line-input.js"))}";
        const input = new LineInput();
        console.log("Working");
        await new Promise((resolve) => process.stdin.on("keypress", (_, key) => key.name === "return" && resolve()));
        console.log([await input.ask("Allow? "), await input.read("> ", { history: [] })].join());
        input.close();`,
    });
    const terminal = openTerminal([], { program: join(folder, "ask.mjs") });
    await terminal.waitFor("Working");
    terminal.enter("yes");
    await terminal.waitFor(/Allow\?$/);
    terminal.enter("no");
    await terminal.waitFor(/> yes$/);
    terminal.enter("please");
    await terminal.waitFor("no,yes please\n[exit 0]");
  });
});

test("any half-written Markdown renders, at any width, with no control character of its own", () => {
  const marks =
    "* ** _ ~ ~~ ` ``` | - 1. # > [ ]( ) ! [x] <br> &#27; \\ 北京 ： a \x1b[2J \x9b \x07 \r \t \n \n\n".split(" ");
  const piece = fc.constantFrom(...marks, " ", "- ", "|a|b|\n|-|-|\n");
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 40, size: "max" }), fc.integer({ min: 1, max: 60 }), (pieces, width) => {
      const drawn = renderBlocks(parseBlocks(plain(pieces.join(""))), width);
      expect(drawn).not.toMatch(/[^\P{Cc}\n\t]/u);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
