import type { Skill } from "../catalog/skill.js";

/** Runs of letters that are not Latin. */
export const OTHER_SCRIPT = /(?:(?!\p{sc=Latin})\p{L})+/gu;
const OTHER_SCRIPT_SKILLS = 0.25;

const knownCatalogs = new WeakMap<readonly Skill[], boolean>();

/** Whether at most a tenth of the text is letters of other scripts. */
export function isLatin(text: string): boolean {
  const isAscii = Buffer.byteLength(text) === text.length;
  return isAscii || 10 * (text.match(OTHER_SCRIPT)?.join("").length ?? 0) <= text.length;
}

export function isMostlyLatin(skills: readonly Skill[]): boolean {
  if (!knownCatalogs.has(skills)) {
    const others = skills.filter(({ description }) => !isLatin(description));
    knownCatalogs.set(skills, others.length <= OTHER_SCRIPT_SKILLS * skills.length);
  }
  return knownCatalogs.get(skills) as boolean;
}
