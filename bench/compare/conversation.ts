import type { Work } from "./loopback-model.js";
import type { Skill } from "./skill-set.js";

export const followUps = [
  "Can you make that shorter?",
  "Now do the same for last month.",
  "Why did you choose the second option?",
  "Check it again, with the numbers I sent this morning.",
  "Put that in a table, please.",
  "Thanks. Is there anything we missed?",
];

/** A thread that loads one skill and then calls its tool in every turn: four messages a turn, and six in the first. */
export function steadyTurn(
  { text, skill }: { text: string; skill: Skill },
  turn: number,
): { text: string; work: Work } {
  if (turn === 0) return { text, work: { load: skill, call: skill.tool } };
  return { text: followUps[turn % followUps.length] as string, work: { call: skill.tool } };
}
