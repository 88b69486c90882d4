import { call } from "skillgate/testing";
import { describe, expect, test } from "vitest";
import { adapters, load } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";

const library = (skills) => [
  tempFolder(
    Object.fromEntries(
      Object.entries(skills).map(([name, extra]) => [`${name}/SKILL.md`, skillFile(name, undefined, extra)]),
    ),
  ),
];

describe.each(adapters)("$name", ({ start }) => {
  test("dependencies load first, once, and stay while they are needed", async () => {
    const skills = library({
      top: "dependencies: [left, 'law-db>=1.2', numpy, top]",
      left: "requires:\n  skills: [law-db]\n  env: [NO_SUCH_VAR]",
      "law-db": "version: 1.10",
    });
    const turn = await (await start({ skills })).say("hi", load("top"), call("unload_skill", { name: "left" }), "ok");
    expect(turn.loadedSkills).toEqual(["law-db", "left", "top"]);
    expect(turn.modelCalls[1].text).toMatch(/Instructions of law-db.*Instructions of left.*Instructions of top/s);
    expect(turn.toolCalls).toMatchObject([
      { ok: true, result: expect.stringContaining("variable NO_SUCH_VAR") },
      { ok: false, result: expect.stringContaining("top") },
    ]);
  });

  test.each([
    ["a → b → a", { a: "dependencies: [b]", b: "dependencies: [a]" }],
    ['needs the skill "gone"', { a: "requires:\n  skills: [b, gone]", b: "" }],
    ["is version 1.1", { a: "dependencies: ['b>=1.2']", b: "version: 1.1" }],
  ])("a load fails whole: %s", async (cause, skills) => {
    const turn = await (await start({ skills: library(skills) })).say("hi", load("a"), "ok");
    expect(turn).toMatchObject({
      loadedSkills: [],
      toolCalls: [{ ok: false, result: expect.stringContaining(cause) }],
    });
  });

  test("always loads from the start, and only the user loads a hidden skill", async () => {
    const skills = library({
      style: "always: true",
      deploy: "disable-model-invocation: true",
      plain: "when_to_use: On Mondays",
    });
    const chat = await start({ skills });
    const turn = await chat.say("hi", load("deplo"), load("deploy"), "ok");
    expect(turn.modelCalls[0].text).toMatch(/On Mondays.*Instructions of style/s);
    expect(turn.modelCalls[1].text).not.toContain("deploy");
    expect(turn.loadedSkills).toEqual(["style"]);
    expect((await chat.say("/deploy", "ok")).loadedSkills).toEqual(["style", "deploy"]);
  });
});
