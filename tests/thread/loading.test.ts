import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { tool } from "@langchain/core/tools";
import { call } from "skillgate/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { adapters, load } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";

const toolsModule = (name) =>
  `export default [{ name: "${name}", description: "d", readOnly: true, run: () => ({ from: "${name} 北京" }) }];`;
const library = () =>
  tempFolder({
    "alpha-one/SKILL.md": skillFile("alpha-one", "ALPHA BODY $& {x}"),
    "alpha-one/tools.ts": toolsModule("alpha"),
    "beta/SKILL.md": skillFile("beta", "BETA BODY"),
    "beta/tools.mjs": toolsModule("beta_tool"),
    "notes/SKILL.md": skillFile("notes", "NOTES BODY", "metadata:\n  include_tools: locked"),
    "notes/references/data.md": "FILE TEXT",
    "notes/.env": "HIDDEN=1",
    "notes/mcp.json": {},
    "outside.txt": "OUTSIDE",
  });
const count = (text, part) => text.split(part).length - 1;

describe.each(adapters)("$name", ({ start }) => {
  test("discloses a description, then the body and file list, then a file", async () => {
    const chat = await start({ skills: [library()] });
    const turn = await chat.say(
      "hi",
      load("notes"),
      call("read_file", { path: "skills/notes/references/data.md" }),
      "ok",
    );
    const [first, second, third] = turn.modelCalls;
    expect(first.tools).toEqual(["load_skill"]);
    expect(first.text).toContain("Use when asked about notes.");
    expect(first.text).not.toContain("BODY");
    expect(second.tools).toEqual(["load_skill", "unload_skill", "read_file"]);
    expect(second.text).toMatch(/NOTES BODY\n.*skills\/notes\/references\/data\.md\n/);
    expect(second.text).not.toContain("FILE TEXT");
    expect(third.text).toContain("FILE TEXT");
    expect(third.messages[0].text).toBe(first.messages[0].text);
    expect(JSON.stringify(turn.messages)).not.toContain("NOTES BODY");
  });

  test("read_file stays inside a loaded skill's folder, away from its settings", async () => {
    const folder = library();
    symlinkSync(join(folder, "outside.txt"), join(folder, "notes", "link.txt"));
    symlinkSync(join(folder, "notes", ".env"), join(folder, "notes", "alias.md"));
    const paths = ["../outside.txt", "link.txt", "alias.md", ".env", "mcp.json", "../beta/SKILL.md"].map(
      (p) => `skills/notes/${p}`,
    );
    const calls = [...paths, join(folder, "outside.txt")].map((path) => ({ name: "read_file", args: { path } }));
    const turn = await (await start({ skills: [folder] })).say("/notes", { calls }, "ok");
    expect(turn.toolCalls.map(({ ok }) => ok)).toEqual(calls.map(() => false));
  });

  test("a tool does not run before the step after its skill is loaded", async () => {
    const chat = await start({ skills: [library()] });
    const together = { calls: [...load("ALPHA_one").calls, { name: "alpha" }] };
    const turn = await chat.say("hi", together, call("alpha"), "ok");
    expect(turn.toolCalls.map(({ ok }) => ok)).toEqual([true, false, true]);
    expect(turn.toolCalls[1].result).toContain('Load the skill "alpha-one"');
    expect(turn.toolCalls[2].result).toBe('{"from":"alpha 北京"}');
    expect(turn.modelCalls[1].text).toContain("ALPHA BODY $& {x}");
  });

  test("parallel loads merge, a second load is harmless, and an unload removes body and tools", async () => {
    const chat = await start({ skills: [library()] });
    const calls = ["alpha-one", "beta", "beta"].flatMap((name) => load(name).calls);
    const loaded = await chat.say("hi", { calls }, load("beta"), "ok");
    expect(loaded.loadedSkills).toEqual(["alpha-one", "beta"]);
    expect(count(loaded.modelCalls[2].text, "BETA BODY")).toBe(1);

    const unloaded = await chat.say("drop", call("unload_skill", { name: "Beta" }), call("beta_tool"), "ok");
    expect(unloaded.loadedSkills).toEqual(["alpha-one"]);
    expect(unloaded.modelCalls[1].tools).toEqual(["load_skill", "unload_skill", "alpha"]);
    expect(unloaded.modelCalls[1].text).not.toContain("BETA BODY");
    expect(unloaded.toolCalls[1]).toMatchObject({ ok: false, result: expect.stringContaining('"beta"') });
  });

  test.each(["/alpha-one go", "/Alpha_One", "/alpha-one北京天气", " ／alpha-one\ngo"])(
    "%j loads first",
    async (prompt) => {
      const chat = await start({ skills: [library()] });
      const turn = await chat.say(prompt, { text: "ok", expectTools: ["load_skill", "unload_skill", "alpha"] });
      expect(turn.loadedSkills).toEqual(["alpha-one"]);
      expect(turn.messages.map((message) => message.text)).toEqual([prompt, "ok"]);
      const next = await chat.say("more", "ok");
      expect(next.modelCalls[0].messages[1].text).toContain("ALPHA BODY");
      expect(count(next.modelCalls[0].text, "ALPHA BODY")).toBe(1);
    },
  );

  test("an unknown name gets the nearest real ones, and a path is no command", async () => {
    const chat = await start({ skills: [library()] });
    const turn = await chat.say("/betta", load("alfa-one"), "ok");
    expect(turn.modelCalls[0].text).toContain("Nearest: beta");
    expect(turn.toolCalls[0]).toMatchObject({ ok: false, result: expect.stringContaining("Nearest: alpha-one") });
    expect(turn.loadedSkills).toEqual([]);
    const path = await chat.say("/beta/file.txt is missing", "ok");
    expect(path.modelCalls[0].messages.at(-1).text).toBe("/beta/file.txt is missing");
  });

  test("a host's tool is locked only if a skill names it", async () => {
    const ran = [];
    const schema = z.object({ times: z.number().default(1) });
    const tools = ["locked", "free"].map((name) =>
      tool(({ times }) => `${ran.push(name) && name} ${times}`, { name, description: name, schema }),
    );
    const chat = await start({ skills: [library()], tools });
    const first = { calls: [{ name: "locked" }, { name: "free" }], expectTools: ["load_skill", "free"] };
    const turn = await chat.say("hi", first, load("notes"), call("locked"), "ok");
    expect(ran).toEqual(["free", "locked"]);
    expect(turn.toolCalls.map(({ result }) => result)).toEqual([
      expect.stringContaining('"notes"'),
      "free 1",
      expect.any(String),
      "locked 1",
    ]);
  });

  test("threads share no state", async () => {
    const chat = await start({ skills: [library()] });
    await chat.say("/beta", "ok");
    chat.newThread();
    const turn = await chat.say("hi", { ...call("beta_tool"), expectTools: ["load_skill"] }, "ok");
    expect(turn).toMatchObject({ loadedSkills: [], toolCalls: [{ ok: false }] });
  });
});
