// biome-ignore-all lint/suspicious/noTemplateCurlyInString: These are other agents' placeholders.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { HumanMessage } from "@langchain/core/messages";
import fc from "fast-check";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, test } from "vitest";
import { Catalog } from "../../src/catalog/catalog.js";
import { filledBody } from "../../src/catalog/conventions/fill-in.js";
import { siblingsOf } from "../../src/catalog/conventions/siblings.js";
import { unsupportedConventions } from "../../src/catalog/conventions/unsupported.js";
import { wantsShell } from "../../src/catalog/wants-shell.js";
import { loadConfig } from "../../src/config/config.js";
import { fileList } from "../../src/context/file-list.js";
import { withMetadata } from "../../src/context/message-metadata.js";
import { focusedLayout } from "../../src/context/small-model/layout.js";
import { standardLayout } from "../../src/context/standard-layout.js";
import { withPaths } from "../../src/mcp-client/path-variables.js";
import { adapters, load } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";

const [graph] = adapters;
const run = (command) => call("run_command", { command });
const read = (path) => call("read_file", { path });
const viewOf = (files) => new Catalog(loadConfig({ skills: [tempFolder(files)] })).view;
const filler = (body, extra = "") => {
  const catalog = viewOf({ "fix/SKILL.md": skillFile("fix", body, extra), "fix/scripts/hi.sh": "" });
  return (typed) => filledBody(catalog.get("fix"), { catalog, thread: "t", arguments: typed });
};
const hint = "argument-hint: [a] [b]";

describe("instructions", () => {
  test.each([
    ["Fix $ARGUMENTS. It costs $1.", "", "T-4711", "Fix T-4711. It costs $1."],
    ["Fix $ARGUMENTS. A coffee is $1.", "", "T-4711", "Fix T-4711. A coffee is $1."],
    [
      "Fix $1 for a fee of $1, or $2.50, $1/month, $1-$2.",
      hint,
      "x y",
      "Fix x for a fee of $1, or $2.50, $1/month, $1-$2.",
    ],
    ["Move $0 to $1.", "", '"my file" there', "Move my file to there."],
    ["Review #$1 for $2.", "", "7 Ann", "Review #7 for Ann."],
    ["$ARGUMENTS[1], $ARGUMENTS[0], $ARGUMENTS[2]", "", "a b's", "b's, a, <not given>"],
    ["Close $issue on $branch, not $issues", "arguments: [issue, branch]", "7 main", "Close 7 on main, not $issues"],
    ["Map `legacy/$1` with `awk '{print $1}'`", hint, "pay", "Map `legacy/pay` with `awk '{print $1}'`"],
    ["Fix $ARGUMENTS\n```sh\necho $1 $2\n```", "", "a b", "Fix a b\n```sh\necho $1 $2\n```"],
    ["For ${input:Team}", "", "", "For <Team, from the user's request; ask if it is missing>"],
    ["Write \\$ARGUMENTS", "", "a", "Write $ARGUMENTS"],
    ["Fix $ARGUMENTS", "", undefined, "Fix <from the user's request>"],
    ["Fix $ARGUMENTS", "", "x".repeat(2001), "Fix <from the user's request>"],
    ["Fix $ARGUMENTS, $1", hint, "$2 $& {baseDir} !`id` $ARGUMENTS", "Fix $2 $& {baseDir} !`id` $ARGUMENTS, $2"],
    ["`#REF!` or `#N/A`! `x`", "", "", "`#REF!` or `#N/A`! `x`"],
    ["{baseDir} ${CLAUDE_SKILL_DIR}/new ${CLAUDE_PROJECT_DIR}/a", "", "", "skills/fix skills/fix/new ./a"],
    [
      "${baseDir}/x <skill-dir>/other.py ~/.claude/skills",
      "",
      "",
      "${baseDir}/x <skill-dir>/other.py ~/.claude/skills",
    ],
  ])("%j with %j", (body, extra, typed, expected) => {
    expect(filler(body, extra)(typed)).toBe(expected);
  });

  test.each([
    "{baseDir}",
    "$CLAUDE_SKILL_DIR",
    "${CLAUDE_PLUGIN_ROOT}",
    "${CLAUDE_PLUGIN_ROOT}/skills/fix",
    "${SKILL_DIR}",
    "<path-to-skill>",
    "~/.claude/skills/fix",
    "$CODEX_HOME/skills/fix",
  ])("%s is the skill's folder", (root) => {
    expect(filler(`Run ${root}/scripts/hi.sh.`)("")).toBe("Run skills/fix/scripts/hi.sh.");
  });

  test("an argument in a command reaches the program as text", () => {
    const fill = filler("```bash\nprintf '%s\\0' \"$ARGUMENTS\" '$ARGUMENTS' $ARGUMENTS[0]\n```");
    const word = fc.string({ unit: fc.constantFrom(..."a$`\\;()'\"*&#"), maxLength: 8 }).map((text) => `a${text}`);
    fc.assert(
      fc.property(word, (typed) => {
        const output = execFileSync("sh", ["-c", fill(typed).split("\n")[1]], { cwd: tempFolder() });
        expect(String(output)).toBe(`${typed}\0`.repeat(3));
      }),
      { seed: 1, numRuns: 60 },
    );
  });
});

describe.each(adapters)("$name", ({ start }) => {
  test("arguments stay in force, and new ones leave the earlier messages as they were", async () => {
    const chat = await start({
      skills: [tempFolder({ "fix/SKILL.md": skillFile("fix", "Be kind.\nFix $ARGUMENTS now.") })],
    });
    const texts = [];
    for (const prompt of ["/team:fix T-1", "go on", "$fix T-2"])
      texts.push((await chat.say(prompt, "ok")).modelCalls[0].text);
    expect(texts[0]).toContain("Fix T-1 now.");
    expect([texts[1].startsWith(texts[0]), texts[2].startsWith(texts[1])]).toEqual([true, true]);
    expect(texts[2].slice(texts[1].length)).toMatch(/now read:\nFix T-2 now.\n<\/skill>/);
    const again = await chat.say("Another", call("unload_skill", { name: "$fix" }), load("fix"), "ok");
    expect(again.modelCalls[2].text).toContain("Fix <from the user's request> now.");
  });

  test("arguments reach a forked skill through its task", async () => {
    const skills = [tempFolder({ "fix/SKILL.md": skillFile("fix", "Fix $ARGUMENTS now.", "context: fork") })];
    const delegate = (task) => [call("delegate", { task, skills: ["fix"] }), "Fixed"];
    const chat = await start({ skills });
    const { modelCalls } = await chat.say("/fix T-1", ...delegate("/fix T-1\n\nHurry."), ...delegate("the door"), "ok");
    expect(modelCalls[0].text).toContain("exactly: /fix T-1");
    expect(modelCalls[1].text).toContain("Fix T-1 now.");
    expect(modelCalls[3].text).toContain("Fix the door now.");
  });
});

test("arguments outlast a summary, and reach a small model", () => {
  const view = viewOf({ "fix/SKILL.md": skillFile("fix", "Fix $ARGUMENTS now.") });
  const first = withMetadata(new HumanMessage("/fix T-1"), { loaded: ["fix"] });
  const messages = [first, new HumanMessage("/fix T-2"), new HumanMessage("go on"), new HumanMessage("/fix T-3")];
  const thread = { catalog: view, listing: {}, options: { id: "t" } };
  const binding = { skills: view.skills, outages: new Map(), toolsBySkill: new Map() };
  const conversation = [new HumanMessage("[Summary]"), ...messages.slice(2)];
  const shown = standardLayout({ thread, messages }, "today", {}).arrange(conversation, binding).messages;
  expect(shown.map(({ text }) => /Fix (.*) now/.exec(text)?.[1])).toEqual(["T-2", undefined, "T-3"]);
  const focus = { ...binding, tools: new Map(), inlined: [], matchingLines: () => [] };
  expect(focusedLayout({ thread, messages }, focus).arrange(conversation, binding).prompt).toContain("Fix T-3 now.");
});

describe("paths", () => {
  const files = (extra = "") => ({
    "a/SKILL.md": skillFile("a", "Read ../shared-folder/SKILL.md. Status: !`sh scripts/hi.sh`", extra),
    "a/scripts/hi.sh": "echo hi from a",
    "a/assets/t.txt": "template",
    "a/_plugin/references/p.md": "of the plugin",
    "shared-folder/SKILL.md": skillFile("shared"),
    "shared-folder/scripts/s.sh": "echo shared script",
    "shared-folder/mcp.json": "{}",
    "b/SKILL.md": skillFile("b"),
    "b/scripts/hi.sh": "echo hi from b",
  });
  const results = async (chat, prompt, ...calls) =>
    (await chat.say(prompt, ...calls, "ok")).toolCalls.map(({ result }) => result);

  test("commands and file tools take a path as the skill writes it", async () => {
    const chat = await graph.start({ skills: [tempFolder(files())] });
    const cases = [
      [run("sh scripts/hi.sh && bash -e ./scripts/hi.sh"), "hi from a\nhi from a"],
      [run('sh {baseDir}/scripts/hi.sh; cd "${CLAUDE_SKILL_DIR}" && sh scripts/hi.sh'), "hi from a\nhi from a"],
      [
        run("sh ../shared-folder/scripts/s.sh; sh skills/a/../shared-folder/scripts/s.sh"),
        "shared script\nshared script",
      ],
      [run("cat ${CLAUDE_PLUGIN_ROOT}/references/p.md"), "of the plugin"],
      [run("cat <<'E'\n{baseDir}/scripts/hi.sh\nE"), "{baseDir}/scripts/hi.sh"],
      [run("wc -c assets/t.txt"), expect.stringContaining("assets/t.txt is at skills/a/assets/t.txt")],
      [read("../shared-folder/SKILL.md"), expect.stringContaining("Instructions of shared")],
      [read("skills/shared/scripts/s.sh"), "echo shared script"],
      [read("~/.claude/skills/a/assets/t.txt"), "template"],
      [read("../../references/p.md"), "of the plugin"],
      [read("../shared-folder/mcp.json"), expect.stringContaining("Error")],
      [call("search_files", { glob: "../shared-folder/**" }), "skills/shared/scripts/s.sh"],
      [run("mkdir scripts; echo 'echo mine' > scripts/hi.sh; sh scripts/hi.sh"), expect.stringMatching(/\nmine$/)],
      [run("sh scripts/hi.sh"), "mine"],
    ];
    expect(await results(chat, "/a", ...cases.map(([step]) => step))).toEqual(cases.map(([, expected]) => expected));
  });

  test.each([
    [["a", "shared"], /shared script/],
    [["a"], /^Error(?!.*shared script)/s],
  ])("a role with the skills %j decides whether the sibling is in reach", async (skills, expected) => {
    const steps = ["../shared-folder", "skills/shared", "{baseDir}/../shared-folder"].flatMap((folder) => [
      read(`${folder}/scripts/s.sh`),
      run(`cat ${folder}/scripts/s.sh`),
    ]);
    const model = scriptedModel([...steps, "ok"]);
    const agent = await graph.create({ skills: [tempFolder(files())], model, roles: { staff: { skills } } });
    const configurable = { thread_id: randomUUID(), langgraph_auth_user: { identity: "ann", roles: ["staff"] } };
    const { messages } = await agent.invoke({ messages: "/a" }, { configurable });
    const texts = messages.filter(({ type }) => type === "tool").map(({ text }) => text);
    expect(texts).toEqual(steps.map(() => expect.stringMatching(expected)));
  });

  test("an inline command is left to the model, and so to the gate", async () => {
    const approval = { deny: ["Bash(sh skills/a/scripts/hi.sh)"] };
    const chat = await graph.start({ skills: [tempFolder(files())], approval });
    const { modelCalls, toolCalls } = await chat.say("/a", run("sh scripts/hi.sh"), "ok");
    expect(modelCalls[0].text).toMatch(/use run_command.*Status: \(output of `sh scripts\/hi.sh`\)/s);
    expect(modelCalls[1].text).not.toContain("hi from a");
    expect(toolCalls[0].result).toContain("does not allow");
  });

  test.each(["{baseDir}/scripts", "${CLAUDE_SKILL_DIR}/scripts", "scripts"])(
    "allowed-tools with %s covers the skill's own script, and no other",
    async (folder) => {
      const skills = [tempFolder(files(`allowed-tools: Bash(sh ${folder}/hi.sh:*)`))];
      const chat = await graph.start({ skills, dir: tempFolder() });
      const steps = [run("sh skills/a/scripts/hi.sh x"), run("sh scripts/hi.sh")];
      expect(await results(chat, "/a", ...steps)).toEqual(["hi from a", "hi from a"]);
      expect((await chat.say("/b", run("sh scripts/hi.sh"))).waiting).toBeDefined();
    },
  );

  test("mcp.json has the same variables", () => {
    const args = ["{baseDir}/a", "${CLAUDE_SKILL_DIR:-.}/b", "${CODEX_PLUGIN_ROOT}/c", "${KEY:-x}"];
    expect(withPaths({ args, env: {} }, "/s").args).toEqual(["/s/a", "/s/b", "/s/c", "${KEY:-x}"]);
  });

  test("siblings are found in the instructions and in the skill's documents", () => {
    const catalog = viewOf({
      "a/SKILL.md": skillFile("a", "Use team:b and $c. Then cd ../nowhere."),
      "a/references/r.md": "See [it](../../d/SKILL.md) and [that](../e/SKILL.md).",
      ...Object.fromEntries([..."bcde"].map((name) => [`${name}/SKILL.md`, skillFile(name)])),
    });
    expect(siblingsOf(catalog.get("a"), catalog).map(({ name }) => name)).toEqual(["d", "b", "c"]);
  });
});

test("names are understood as other agents spell them", async () => {
  const files = {
    "pdf-folder/SKILL.md": skillFile("pdf"),
    "quiet/SKILL.md": skillFile("quiet", "Text", "user-invocable: false"),
    "deploy/SKILL.md": skillFile("deploy"),
    "deploy/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
  };
  const catalog = viewOf(files);
  for (const name of ["docs:pdf", "$pdf", "/pdf", "pdf-folder", "../pdf-folder/SKILL.md"])
    expect(catalog.get(name).name).toBe("pdf");
  const chat = await graph.start({ skills: [tempFolder(files)] });
  const refused = await chat.say("/quiet `$pdf` and $PDF", load("deploy"), "ok");
  expect([refused.loadedSkills, refused.toolCalls[0].result]).toEqual([[], expect.stringContaining("Only the user")]);
  expect((await chat.say("Use $pdf, then $deploy.", "ok")).loadedSkills).toEqual(["pdf", "deploy"]);
});

test("what is not supported is named", () => {
  const body = "Use WebSearch and mcp__jira__find. Run `${CLAUDE_PLUGIN_ROOT}/bin/x`.";
  const catalog = viewOf({
    "a/SKILL.md": skillFile("a", body, "model: opus\nhooks:\n  Stop: []"),
    "b/SKILL.md": skillFile("b", "Run {baseDir}/x on $ARGUMENTS.", "model: inherit"),
  });
  const expected = ['"hooks"', '"model"', "WebSearch", "jira", "/bin/x"].map((word) => expect.stringContaining(word));
  expect(catalog.skills.map(unsupportedConventions)).toEqual([expected, []]);
});

test("a skill's own dot-file is named, and the user's is not", () => {
  const catalog = viewOf({
    "a/SKILL.md": skillFile("a", "Copy assets/.env.example. Edit app/.env too."),
    "a/assets/.env.example": "KEY=",
  });
  expect(unsupportedConventions(catalog.get("a"))).toEqual([expect.stringMatching(/: assets\/\.env\.example\.$/)]);
});

test("a skill that fetches pages is told how and wants a shell, unless it brings that tool", () => {
  const catalog = viewOf({
    "a/SKILL.md": skillFile("a", "Read it with WebFetch."),
    "b/SKILL.md": skillFile("b", "Read it with web_fetch.", "include_tools: [web_fetch]"),
  });
  const facts = (skill) => [filledBody(skill, { catalog, thread: "t" }).includes("curl"), wantsShell(skill)];
  expect(catalog.skills.flatMap(facts)).toEqual([true, true, false, false]);
  expect(catalog.skills.flatMap(unsupportedConventions)).toEqual([]);
});

test.each([
  ["../shared/page/SKILL.md", "skills/page/SKILL.md"],
  ["$PLUGIN_ROOT/skills/page/x.py", "skills/page/x.py"],
  [".continue/skills/page/x.py", "skills/page/x.py"],
  ["${CLAUDE_PLUGIN_DATA}/notes.md", "$HOME/notes.md"],
  ["https://example.com/<skill-name>/SKILL.md", "https://example.com/<skill-name>/SKILL.md"],
])("%s reads as %s where each skill has a folder to itself", (written, expected) => {
  const catalog = viewOf({
    "one/a/SKILL.md": skillFile("a", written),
    "two/page/SKILL.md": skillFile("page"),
    "two/page/x.py": "",
  });
  expect(filledBody(catalog.get("a"), { catalog, thread: "t" })).toBe(expected);
});

test("a full folder does not crowd the others out of the list of files", () => {
  const schemas = Array.from({ length: 60 }, (_, index) => [`a/schemas/${index}.xsd`, ""]);
  const catalog = viewOf({ "a/SKILL.md": skillFile("a"), "a/scripts/z/run.py": "", ...Object.fromEntries(schemas) });
  expect(fileList(catalog.get("a")).slice(-2)).toEqual(["11 more in skills/a/schemas/", "skills/a/scripts/z/run.py"]);
});
