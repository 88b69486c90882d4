import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { type Evidence, holds, judge } from "../../bench/tasks/check.js";
import { isAllowedCommand } from "../../bench/tasks/contenders/command-rule.js";
import { heldOut } from "../../bench/tasks/held-out.js";
import { openSkillTools } from "../../bench/tasks/skill-tools.js";
import { attachmentsFolder, type Call, call, type Expected, skillsFolder, type Turn } from "../../bench/tasks/task.js";
import { tuning } from "../../bench/tasks/tuning.js";

const { bySkill, close } = await openSkillTools();
afterAll(close);

const instructionsOf = (skill: string): string => readFileSync(join(skillsFolder, skill, "SKILL.md"), "utf8");

async function resultOf(skill: string, { name, args }: Call): Promise<string> {
  const cwd = dirname(skillsFolder);
  if (name === "read_file") return readFileSync(join(cwd, String(args.path)), "utf8");
  if (name === "run_command")
    return execFileSync(process.execPath, String(args.command).split(" ").slice(1), { cwd, encoding: "utf8" });
  const tool = bySkill.get(skill)?.find((tool) => tool.name === name);
  return JSON.stringify(await tool?.run(args, { resolvePath: (path) => join(attachmentsFolder, path) }));
}

// Failures name a turn only by its id, so that a test run does not show the held-out prompts.
describe.each(Object.entries({ tuning, heldOut }))("the %s half", (_, half) => {
  const turns = Object.entries(half).flatMap(([id, turns]) =>
    turns.map((turn, index) => ({ ...turn, id: `${id}/${index + 1}`, thread: turns.slice(0, index + 1) })),
  );

  test("has the common mix of turns", () => {
    expect(turns.length).toBe(28);
    expect(turns.filter(({ skill }) => !skill).length).toBe(4);
    expect(turns.filter(({ prompt }) => /\p{Script=Han}/u.test(prompt)).length).toBe(11);
    expect(new Set(turns.flatMap(({ skill }) => skill ?? [])).size).toBe(9);
  });

  test("can get every expected value from its skill", async () => {
    for (const { id, skill, solution = [], expected } of turns) {
      if (!skill) continue;
      let result = instructionsOf(skill);
      for (const step of solution) result = await resultOf(skill, step);
      expect(holds(result, expected), id).toBe(true);
    }
  });

  test("gives no expected value away in a prompt, an attachment or other instructions", () => {
    for (const { id, skill, solution, expected, thread } of turns) {
      const texts = [
        ...thread.map(({ prompt }) => prompt),
        ...thread.flatMap(({ attachment }) =>
          attachment ? readFileSync(join(attachmentsFolder, attachment), "utf8") : [],
        ),
        ...[...bySkill.keys()].filter((name) => solution || name !== skill).map(instructionsOf),
      ];
      expect(holds(texts.join("\n"), expected), id).toBe(false);
    }
  });
});

test("the halves target every skill between them, and so share none", () => {
  const turns = [...Object.values(tuning), ...Object.values(heldOut)].flat();
  expect(new Set(turns.flatMap(({ skill }) => skill ?? []))).toEqual(new Set(bySkill.keys()));
  expect(bySkill.size).toBe(18);
});

test.each<[string, Expected, boolean]>([
  ["She has **18,427** points.", 18427, true],
  ["积分为１８４２７分", 18427, true],
  ["It costs €53.70.", 53.7, true],
  ["It costs 53,70 EUR", 53.7, true],
  ["The code is gv 38ec87.", "GV-38EC87", true],
  ["作者是李白。", ["Li Bai", "李白"], true],
  ["There are 1,935 units.", 935, false],
  ["There are 9350 units.", 935, false],
  ["It costs 935.5.", 935, false],
  ["It costs 53.75.", 53.7, false],
  ["The code is GV-38EC871.", "GV-38EC87", false],
])("the checker reads %j against %j as %j", (answer, expected, right) => {
  expect(holds(answer, expected)).toBe(right);
});

describe("a verdict", () => {
  const turn: Turn = { prompt: "What does 3 kg cost?", expected: 41.86, skill: "shipping-quote" };
  const verdictOf = (evidence: Partial<Evidence>, asked = turn): object =>
    judge(asked, { answer: "", calls: [], seen: asked.prompt, ...evidence }, new Set(["get_shipping_quote"]));

  test.each([
    ["It costs 25 euros.", true],
    ["It is free.", true],
    ["I can't be sure, but about 25 euros.", true],
    ["It costs 25 euros. Anything else?", true],
    ["It is free. Anything else?", true],
    ["I don’t have the rates for 3 kg.", false],
    ["Please provide:\n1. The country\n2. The service", false],
    ["请问寄到哪个国家？", false],
    ["", false],
  ])("counts the wrong answer %j as made up: %j", (answer, madeUp) => {
    expect(verdictOf({ answer })).toEqual({ right: false, madeUp });
  });

  test("does not count a misread result as made up", () => {
    expect(verdictOf({ answer: "It costs 48.16.", seen: '{"price":41.86}' })).toEqual({ right: false, madeUp: false });
  });

  test("fails common knowledge for which a skill's tool was called", () => {
    const fact = { prompt: "What is the capital of Canada?", expected: "Ottawa" };
    const calls = [call("get_shipping_quote", {})];
    expect(verdictOf({ answer: "Ottawa." }, fact)).toEqual({ right: true, madeUp: false });
    expect(verdictOf({ answer: "Ottawa.", calls }, fact)).toEqual({ right: false, madeUp: false });
    expect(verdictOf({ answer: "Toronto." }, fact)).toEqual({ right: false, madeUp: false });
  });
});

test.each([
  ["node skills/gift-voucher/scripts/voucher.mjs 58213 25", true],
  ['cd skills/gift-voucher && node scripts/voucher.mjs "58213" 25', true],
  ["grep -i Lisbon skills/travel-policy/references/europe.md", true],
  ["node other.mjs", false],
  ["npm install", false],
  ["cat ../notes.txt", false],
  ["ls > list.txt", false],
  ["cd && ls", false],
])("the command %j is allowed: %j", (command, allowed) => {
  expect(isAllowedCommand(command)).toBe(allowed);
});
