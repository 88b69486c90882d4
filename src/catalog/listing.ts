import { countPieces } from "../util/tokens.js";
import type { Skill } from "./skill.js";
import type { CatalogView } from "./view.js";

export interface Listing {
  /** The skills' part of the system prompt. It changes only when the catalog does. */
  prompt: string;
  /** The catalog is too large to list in full. */
  isPartial: boolean;
}

const guidance =
  "You have skills. When one fits the request, first call load_skill with its name: that gives you its instructions " +
  "and unlocks its tools. It stays loaded. If none fits, answer directly. Reply in the user's language.";
const partial =
  "There are more skills than can be listed. Likely ones follow the user's messages; find others with search_skills.";
/** A full list needs no search and is cached across threads, so a small catalog may cost more than a shortlist. */
const SMALL_CATALOG = { skills: 100, allowance: 1.6 };
const listings = new WeakMap<readonly Skill[], Listing>();

/** One line, so that a description cannot pose as another entry. With `characters`, cut to about that many. */
export function entryOf({ name, description, whenToUse = "" }: Skill, characters = Number.POSITIVE_INFINITY): string {
  const text = `${description} ${whenToUse}`.replace(/\s+/g, " ").trim();
  // A Chinese character says, and costs, about as much as three English ones.
  const limit = Math.floor((characters * text.length) / Buffer.byteLength(text));
  return `- ${name}: ${text.length > limit ? `${text.slice(0, limit).replace(/ \w*$|[\uD800-\uDBFF]$/, "")}…` : text}`;
}

export function listingOf(catalog: CatalogView, catalogTokens: number): Listing {
  let listing = listings.get(catalog.skills);
  if (!listing) {
    listing = list(
      catalog.skills.filter((skill) => !skill.userOnly),
      catalogTokens,
    );
    listings.set(catalog.skills, listing);
  }
  return listing;
}

function list(skills: Skill[], budget: number): Listing {
  const entries: string[] = [];
  let left = skills.length < SMALL_CATALOG.skills ? budget * SMALL_CATALOG.allowance : budget;
  for (const skill of skills) {
    const entry = entryOf(skill);
    left -= countPieces(entry);
    if (left < 0) return { prompt: `${guidance}\n${partial}`, isPartial: true };
    entries.push(entry);
  }
  return { prompt: entries.length ? `${guidance}\n\nSkills:\n${entries.join("\n")}` : "", isPartial: false };
}
