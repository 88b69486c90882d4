import { entryOf } from "../../catalog/listing.js";
import type { Skill } from "../../catalog/skill.js";
import type { ThreadSkills } from "../../thread/thread-skills.js";
import type { JsonSchema } from "../../util/json-schema.js";
import type { AskModel } from "./ask.js";
import { isGeneralQuestion } from "./general-question.js";
import type { Turn } from "./turn.js";

const NO_SKILL = "none";
const NEEDS_NO_SKILL = "small talk, general knowledge, maths, writing or translation, which need no skill";
const DESCRIPTION_CHARACTERS = 400;
/** How many of search's results the model judges. In a large catalog they are all that it sees. */
const RESULTS = { smallCatalog: 3, largeCatalog: 6 };
/** A match counts when it scores this share of the best one. A guess that scores `confirms` needs no second look. */
const SHARE_OF_BEST = { counts: 0.5, confirms: 0.9 };

/** The skills that may fit a message, and the one among them that needs no second look, if there is one. */
interface Candidates {
  found: Skill[];
  sure?: Skill;
  /** The model has read every description and named none, so a word in common with a skill may well be chance. */
  isDoubtful: boolean;
}

/**
 * Chooses the skill for a user's message. The model names the topic in English, and search looks for that topic. Unless
 * the two agree, the model then judges among the few candidates, which it does far better than among many.
 */
export async function chooseSkill(thread: ThreadSkills, turn: Turn, ask: AskModel): Promise<Skill | undefined> {
  const previous = turn.previous && thread.catalog.find(turn.previous.skill);
  const { found, sure, isDoubtful } = await (thread.listing.isPartial ? searchLargeCatalog : readSmallCatalog)(
    thread,
    turn,
    ask,
  );
  if (sure || (found.length === 0 && !previous)) return sure;

  if (await isGeneralQuestion(turn.request, ask)) {
    return isDoubtful || found.length === 0 ? undefined : judge({ ...turn, previous: undefined }, found, ask);
  }
  if (!previous) return judge(turn, found, ask);
  return found[0] === previous ? previous : judge(turn, [...new Set([...found, previous])], ask);
}

/** The model sees every description, which it reads only once, and makes a guess. */
async function readSmallCatalog(thread: ThreadSkills, turn: Turn, ask: AskModel): Promise<Candidates> {
  const { catalog, state } = thread;
  const offered = catalog.skills.filter(
    ({ name, userOnly, always }) => !always && (!userOnly || state.loadedSkills.includes(name)),
  );
  if (offered.length === 0) return { found: [], isDoubtful: true };
  const { topic, guess } = await firstGuess(turn, offered, ask);
  const matches = await matchesByWords(thread, `${turn.request}\n${topic}`, offered);
  const isConfirmed = matches.some(({ skill, share }) => skill === guess && share >= SHARE_OF_BEST.confirms);
  const found = new Set([...matches.map(({ skill }) => skill), ...(guess ? [guess] : [])]);
  return { found: [...found], sure: isConfirmed ? guess : undefined, isDoubtful: !guess };
}

async function searchLargeCatalog(thread: ThreadSkills, turn: Turn, ask: AskModel): Promise<Candidates> {
  const { topic } = await firstGuess(turn, [], ask);
  const found = await thread.search(`${turn.request}\n${topic}`, RESULTS.largeCatalog, "shortlist");
  return { found, isDoubtful: false };
}

async function firstGuess(
  { request }: Turn,
  skills: Skill[],
  ask: AskModel,
): Promise<{ topic: string; guess?: Skill }> {
  const { topic, skill } = await ask({
    instructions: [
      "You route a user's request to the skill that handles it.\n\nSkills:",
      ...entriesOf(skills),
      `- ${NO_SKILL}: For ${NEEDS_NO_SKILL}.`,
      '\nReply with JSON: {"topic": "what the request is about, in a few English words", "skill": "name"}',
    ].join("\n"),
    question: `Request: ${request}\n\nWhich skill handles this request?`,
    fields: { topic: { type: "string" }, skill: oneOf(skills) },
  });
  return { topic: typeof topic === "string" ? topic : "", guess: skills.find(({ name }) => name === skill) };
}

/** Words are enough here, since the model has read every description, and so no embedding model is downloaded. */
async function matchesByWords(
  { services }: ThreadSkills,
  query: string,
  offered: Skill[],
): Promise<{ skill: Skill; share: number }[]> {
  // The index is of all skills, and a role may hide any number of the best.
  const ranked = await (await services.search()).rankByWords(query, services.catalog.skills.length);
  const matches = ranked.flatMap(({ skill: { name }, score }) =>
    offered.filter((skill) => skill.name === name).map((skill) => ({ skill, score })),
  );
  return matches
    .slice(0, RESULTS.smallCatalog)
    .map(({ skill, score }) => ({ skill, share: score / (matches[0]?.score ?? score) }))
    .filter(({ share }) => share >= SHARE_OF_BEST.counts);
}

async function judge({ request, previous }: Turn, skills: Skill[], ask: AskModel): Promise<Skill | undefined> {
  const { skill } = await ask({
    instructions: [
      `You route a user's request to the skill that handles it. Choose "${NO_SKILL}" for ${NEEDS_NO_SKILL}. Reply with JSON: {"skill": "name"}\n\nSkills:`,
      ...entriesOf(skills),
    ].join("\n"),
    question: previous?.request
      ? `Earlier request, handled by ${previous.skill}: ${previous.request}\nNew request: ${request}\n\nWhich skill handles the new request? If it only continues the earlier one, it is the same skill.`
      : `Request: ${request}\n\nWhich skill handles this request?`,
    fields: { skill: oneOf(skills) },
  });
  return skills.find(({ name }) => name === skill);
}

function entriesOf(skills: Skill[]): string[] {
  return skills.map((skill) => entryOf(skill, DESCRIPTION_CHARACTERS));
}

function oneOf(skills: Skill[]): JsonSchema {
  return { type: "string", enum: [...skills.map(({ name }) => name), NO_SKILL] };
}
