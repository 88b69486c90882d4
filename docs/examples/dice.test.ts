import { fileURLToPath } from "node:url";
import { call, scenario } from "skillgate/testing";
import { expect, onTestFinished, test } from "vitest";

test("loading dice unlocks roll_die", async () => {
  const chat = await scenario({ skills: [fileURLToPath(new URL("skills", import.meta.url))] });
  onTestFinished(() => chat.close());
  const turn = await chat.say(
    "Roll a die",
    { ...call("load_skill", { name: "dice" }), expectTools: ["load_skill"] },
    call("roll_die", { sides: 6 }),
    "Done.",
  );
  expect(turn.loadedSkills).toEqual(["dice"]);
  expect(turn.toolCalls[1]?.result).toMatch(/^\{"rolled":[1-6]\}$/);
});
