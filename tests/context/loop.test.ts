import { MemorySaver } from "@langchain/langgraph";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { adapters, load } from "../support/adapters.js";
import { demoSkill, lookTool } from "../support/demo-skill.js";
import { skillFile, tempFolder } from "../support/files.js";

const skills = [tempFolder({ "a/SKILL.md": skillFile("a") })];
const textsOf = ({ messages }) => messages.map(({ text }) => text);

function setClock(time) {
  vi.setSystemTime(time);
  onTestFinished(() => vi.useRealTimers());
}

describe.each(adapters)("$name", ({ create, start }) => {
  test("the model is told the user's date and zone, and midnight changes nothing that was sent", async () => {
    const model = scriptedModel(["one", "two", "three"]);
    const agent = await create({ skills, model, checkpointer: new MemorySaver() });
    const config = { configurable: { thread_id: "t", timezone: "Asia/Shanghai" } };
    for (const time of ["2027-03-01T15:59Z", "2027-03-01T16:01Z", "2027-03-02T03:00Z"]) {
      setClock(time);
      await agent.invoke({ messages: "What is on tomorrow?" }, config);
    }
    const [first, second, third] = model.calls.map(textsOf);
    expect(first).toEqual([
      expect.stringMatching(/Today is Monday 2027-03-01 \(Asia\/Shanghai\)\.$/),
      "What is on tomorrow?",
    ]);
    expect(second).toEqual([
      ...first,
      "one",
      "What is on tomorrow?\n\n[Today is now Tuesday 2027-03-02 (Asia/Shanghai).]",
    ]);
    expect(third).toEqual([...second, "two", "What is on tomorrow?"]);
  });

  test.each([
    ["one call", [1, 1, 1, 1, 1, 1], 3],
    ["two calls in turn", [1, 2, 1, 2, 1, 2, 1], 4],
  ])("a model that repeats %s is told, and then stopped", async (_name, pages, firstWarned) => {
    const chat = await start({ skills: demoSkill([lookTool]).skills });
    const { answer, modelCalls } = await chat.say("/demo", ...pages.map((page) => call("look", { page })));
    expect(modelCalls.findIndex(({ text }) => text.includes("same call before"))).toBe(firstWarned);
    expect(answer).toContain("kept making the same calls");
  });

  test("arguments in another order make the same call", async () => {
    const chat = await start({ skills: demoSkill([lookTool]).skills });
    const calls = [call("look", { a: 1, b: 2 }), call("look", { b: 2, a: 1 })];
    expect((await chat.say("/demo", ...calls, ...calls, ...calls)).answer).toContain("kept making the same calls");
  });

  test.each(["", "."])("the end of a long paste is cut to its tokens, between characters (%#)", async (end) => {
    const chat = await start({ skills, contextTokens: 4096 });
    const [{ messages }] = (await chat.say(`${"log ".repeat(9000)}${"😀".repeat(2000)}${end}`, "ok")).modelCalls;
    const { text } = messages.at(-1);
    expect(text.isWellFormed()).toBe(true);
    expect(text.match(/😀/gu).length).toBeLessThan(410);
  });

  test("a call whose result changes may be repeated", async () => {
    const chat = await start({ skills: demoSkill([`{ name: "poll", readOnly: true, run: () => note("x") }`]).skills });
    const { modelCalls } = await chat.say("/demo", ...Array(8).fill(call("poll")), "done");
    expect(modelCalls.at(-1).text).not.toContain("same call");
  });

  test("an empty reply after a load gets a nudge, which is not stored", async () => {
    const chat = await start({ skills });
    const { modelCalls, messages } = await chat.say("hi", load("a"), "", "done");
    expect(modelCalls.map(({ text }) => text.includes("reply was empty"))).toEqual([false, false, true]);
    expect(JSON.stringify(messages)).not.toContain("reply was empty");
  });

  test("finished skills go before any message is summarised", async () => {
    const names = ["a", "b", "c", "d", "e"];
    const files = names.map((name) => [`${name}/SKILL.md`, skillFile(name) + `Step of ${name}. `.repeat(1100)]);
    const chat = await start({ skills: [tempFolder(Object.fromEntries(files))], contextTokens: 24_000 });
    for (const name of names) await chat.say(`/${name}`, "Done. ".repeat(300));
    let turn;
    // The script has no step for a summary, so one would fail the turn.
    for (let count = 0; count < 12; count++) turn = await chat.say("And?", "Also. ".repeat(300));
    expect(turn.loadedSkills).toEqual(["d", "e"]);
  });

  test.each([
    [10_000_000, {}],
    [82_000, { contextTokens: 4096 }],
  ])("a paste of %i characters becomes a file, and later turns cost one small call", async (length, settings) => {
    const chat = await start({ skills, ...settings });
    const paste = `Sum this: ${"1,2 ".repeat(length / 4)}Thanks.`;
    const readOn = ({ text }) => call("read_file", { path: /path "(.+?)"/.exec(text)[1], offset: paste.length - 11 });
    const first = await chat.say(paste, readOn, "ok");
    expect(first.toolCalls).toMatchObject([{ result: "1,2 Thanks." }]);
    expect(first.modelCalls[0].text).toMatch(/Sum this:.*Thanks\./s);
    const { modelCalls, messages } = await chat.say("hi", "hello");
    expect(modelCalls[0].text.length).toBeLessThan(9000);
    expect(messages[0].text.length).toBe(paste.length);
  });
});
