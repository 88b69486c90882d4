import type { BaseMessage } from "@langchain/core/messages";
import { entryOf } from "../catalog/listing.js";
import type { Skill } from "../catalog/skill.js";
import type { CatalogView } from "../catalog/view.js";
import { calledSkills } from "../thread/slash-command.js";
import { countPieces } from "../util/tokens.js";
import { metadataOf, type Shortlist } from "./message-metadata.js";
import type { Step } from "./request.js";

const MAX_CANDIDATES = 150;
const DESCRIBED_SHARE = 0.62;
const ENTRY_CHARACTERS = { best: 260, rest: 110 };
const BEST_ENTRIES = 3;
/** Earlier shortlists stay in the request, cached, so a later message adds only what is new among its best. */
const LATER = { described: 3, named: 10 };

const shortEntry = (skill: Skill, place: number): string =>
  entryOf(skill, place < BEST_ENTRIES ? ENTRY_CHARACTERS.best : ENTRY_CHARACTERS.rest);

/** The skills to offer with a user's message that the model has not answered yet. `visible` is what the model sees. */
export async function chooseShortlist(
  { thread, messages }: Step,
  visible: readonly BaseMessage[],
): Promise<Shortlist | undefined> {
  const { catalog, state } = thread;
  if (!thread.listing.isPartial) return undefined;
  const last = visible.findLast(({ type }) => type !== "tool");
  if (last?.type !== "human" || calledSkills(last.text, catalog).length > 0) return undefined;

  const earlier = visible.flatMap((message) => metadataOf(message).shortlist ?? []);
  const ranked = await thread.search(last.text, earlier.length ? LATER.named : MAX_CANDIDATES, "shortlist");
  const isLoaded = ({ name }: Skill): boolean => state.loadedSkills.includes(name);
  if (earlier.length) {
    // When the best match is loaded, this is most likely a follow-up, and only a second subject is worth its tokens.
    const isFollowUp = ranked[0] !== undefined && isLoaded(ranked[0]);
    return whatIsNew(
      ranked.slice(0, isFollowUp ? LATER.described : undefined).filter((skill) => !isLoaded(skill)),
      earlier,
    );
  }

  // "And in Shanghai?" says little without the message before it.
  const before = messages.filter(({ type }) => type === "human").at(-2);
  const context = before ? await thread.search(`${before.text}\n${last.text}`, MAX_CANDIDATES) : [];
  const merged = [...ranked, ...context].flatMap((_skill, place) => [ranked[place] ?? [], context[place] ?? []].flat());
  // A small catalog has room for skills with no match, which may only be in another language.
  const others = catalog.skills.length <= 2 * MAX_CANDIDATES ? catalog.skills.filter(({ userOnly }) => !userOnly) : [];
  return fill(
    [...new Set([...merged, ...others])].filter((skill) => !isLoaded(skill)),
    thread.settings.catalogTokens,
  );
}

function fill(ranked: Skill[], budget: number): Shortlist | undefined {
  const shortlist: Shortlist = { described: [], named: [] };
  const nameCosts = ranked.map(({ name }) => countPieces(name));
  let unspentOnNames = nameCosts.reduce((sum, cost) => sum + cost, 0);
  let spent = 0;
  for (const [place, skill] of ranked.entries()) {
    const nameCost = nameCosts[place] ?? 0;
    unspentOnNames -= nameCost;
    const entryCost = shortlist.named.length ? budget : countPieces(shortEntry(skill, place)) + 1;
    const isDescribed = spent + entryCost <= Math.max(budget * DESCRIBED_SHARE, budget - unspentOnNames);
    spent += isDescribed ? entryCost : nameCost;
    if (spent > budget) break;
    shortlist[isDescribed ? "described" : "named"].push(skill.name);
  }
  return ranked.length ? shortlist : undefined;
}

function whatIsNew(ranked: Skill[], earlier: Shortlist[]): Shortlist | undefined {
  const names = ranked.map(({ name }) => name);
  const described = names
    .slice(0, LATER.described)
    .filter((name) => !earlier.some((list) => list.described.includes(name)));
  const named = names
    .slice(LATER.described)
    .filter((name) => !earlier.some((list) => [...list.described, ...list.named].includes(name)));
  return described.length + named.length > 0 ? { described, named } : undefined;
}

export function shortlistText({ described, named }: Shortlist, catalog: CatalogView): string {
  const current = (names: string[]): Skill[] =>
    names.flatMap((name) => catalog.find(name) ?? []).filter(({ userOnly }) => !userOnly);
  // Spaces cost no tokens, where commas cost one a name.
  const names = current(named).map(({ name }) => (name.includes(" ") ? JSON.stringify(name) : name));
  return [
    "<likely_skills>",
    ...current(described).map(shortEntry),
    ...(names.length ? [`Also: ${names.join(" ")}`] : []),
    "</likely_skills>",
  ].join("\n");
}
