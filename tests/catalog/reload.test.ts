import { rmSync } from "node:fs";
import { join } from "node:path";
import { call } from "skillgate/testing";
import { describe, expect, test } from "vitest";
import { adapters } from "../support/adapters.js";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";
import { everythingServer } from "../support/servers.js";
import { skipTime } from "../support/waiting.js";

const module = (value) =>
  `import { tail } from "./tail.js"; export default [{ name: "probe", readOnly: true, run: () => "${value}" + tail }];`;
const tail = (value) => `export const tail: string = "${value}";`;

describe.each(adapters)("$name", ({ start }) => {
  async function open(files = {}) {
    const folder = tempFolder({
      "a/SKILL.md": skillFile("a", "FIRST", "version: 1.0"),
      "a/tools.ts": module("one"),
      "a/tail.ts": tail("."),
      ...files,
    });
    const notices = [];
    const chat = await start({
      skills: [folder],
      onEvent: (event) => event.type === "notice" && notices.push(event.message),
    });
    await chat.say("/a", call("probe"), "ok");
    const edit = async (changes, ...steps) => {
      writeFiles(folder, changes);
      skipTime(800);
      return chat.say("next", ...steps, "ok");
    };
    return { folder, notices, edit };
  }

  test("an open thread sees added, edited and deleted skills", async () => {
    const { folder, edit, notices } = await open();
    const edited = await edit(
      { "a/SKILL.md": skillFile("a", "SECOND"), "a/tools.ts": module("two"), "new/b/SKILL.md": skillFile("b") },
      call("probe"),
    );
    expect(edited.modelCalls[0].text).toMatch(/asked about b.*SECOND/s);
    expect(edited.modelCalls[0].text).not.toContain("FIRST");
    expect(edited.toolCalls[0].result).toBe("two.");

    const servers = { everything: { ...everythingServer, includeTools: ["echo"] } };
    const extended = await edit({ "a/tail.ts": tail("!"), "a/mcp.json": servers }, call("probe"));
    expect(extended.toolCalls[0].result).toBe("two!");
    expect(extended.modelCalls[0].tools).toContain("echo");

    rmSync(join(folder, "a"), { recursive: true });
    const deleted = await edit({});
    expect(deleted).toMatchObject({ loadedSkills: [], modelCalls: [{ tools: ["load_skill"] }] });
    expect(deleted.modelCalls[0].text).toContain('"a" no longer exists');
    expect(notices).toEqual([expect.stringContaining('"a" no longer exists')]);
  });

  test.each([
    ["half a SKILL.md", { "a/SKILL.md": "---\nname: a\ndescr" }],
    ["half an mcp.json", { "a/mcp.json": '{ "maps": ' }],
    ["half an import", { "a/tail.ts": "export const tail = (" }],
    ["half a tools.ts", { "a/tools.ts": "export default [{ name: " }],
    ["a version that a dependant refuses", { "a/SKILL.md": skillFile("a", "SECOND", "version: 2.0") }],
  ])("%s keeps the last good version, and is reported", async (_name, changes) => {
    const { edit, notices } = await open({ "user/SKILL.md": skillFile("user", "x", "dependencies: ['a<2']") });
    const turn = await edit(changes, { calls: [{ name: "probe" }, { name: "probe" }] });
    expect(turn.modelCalls[0].text).toContain("FIRST");
    expect(turn.toolCalls.map(({ result }) => result)).toEqual(["one.", "one."]);
    expect(notices).toEqual([expect.stringContaining("last good version")]);
  });
});
