// This folder ranks skills for a request, by words and by meaning. It matters once a catalog is too large to list.
import type { Catalog } from "../catalog/catalog.js";
import type { Skill } from "../catalog/skill.js";
import type { Config } from "../config/config.js";
import type { Progress } from "../models/embeddings/embedder.js";
import { UsageError } from "../util/errors.js";
import { sureSkill } from "./confidence.js";
import { wordScores } from "./cross-language.js";
import { LexicalIndex, type ToolNames } from "./lexical-index.js";
import { bestPlaces, breakTies, fuse, TIED_PLACES } from "./ranking.js";
import { SemanticSearch } from "./semantic-search.js";
import type { Meaning } from "./vector-index.js";

const QUERY_CHARACTERS = 1000;

export interface Match {
  skill: Skill;
  score: number;
}

export interface SearchOptions {
  /** Default: 10. */
  limit?: number;
  onProgress?: (progress: Progress) => void;
}

/** How well each skill has worked of late, by name. It only breaks ties. */
export interface SkillQuality {
  scores(): Promise<(skill: string) => number>;
}

/** Ranks the skills that the model may see, by words and by meaning. Nothing is built until it is asked. */
export class SkillSearch {
  readonly #lexical: LexicalIndex;
  readonly #semantic: SemanticSearch;
  #indexed?: { all: readonly Skill[]; visible: Skill[] };

  constructor(
    private readonly catalog: Pick<Catalog, "skills">,
    config: Config,
    private readonly quality: SkillQuality,
    knownToolNames?: ToolNames,
  ) {
    this.#lexical = new LexicalIndex(knownToolNames);
    this.#semantic = new SemanticSearch(config);
  }

  /** For the agent: by words alone until the model and the skills' vectors are ready. */
  rank(query: string, limit: number): Promise<Match[]> {
    return this.#matches(query, limit, (text, skills) => this.#semantic.ifReady(text, skills));
  }

  /** Starts no embedding model. */
  rankByWords(query: string, limit: number): Promise<Match[]> {
    return this.#matches(query, limit, async () => undefined);
  }

  /** For people: waits for the model and the vectors. */
  async search(query: string, { limit = 10, onProgress }: SearchOptions = {}): Promise<Match[]> {
    if (typeof query !== "string") throw new UsageError("The query must be text.");
    if (!Number.isInteger(limit) || limit < 1) throw new UsageError("The limit must be a whole number, 1 or more.");
    return this.#matches(query, limit, (text, skills) => this.#semantic.whenReady(text, skills, onProgress));
  }

  /** By words alone, so that the first turn of a process decides as any later one does. */
  async sureMatch(query: string): Promise<Skill | undefined> {
    return sureSkill(shortened(query), this.#lexical, this.#currentSkills());
  }

  close(): Promise<void> {
    return this.#semantic.close();
  }

  async #matches(
    query: string,
    limit: number,
    meaningOf: (text: string, skills: Skill[]) => Promise<Meaning | undefined>,
  ): Promise<Match[]> {
    const text = shortened(query);
    const skills = this.#currentSkills();
    if (!text || !skills.length) return [];
    const meaning = await meaningOf(text, skills);
    // The catalog may have changed, and been indexed again, during the wait.
    if (this.#indexed?.visible !== skills) return this.#matches(query, limit, meaningOf);
    const lexical = wordScores(this.#lexical, skills, text, meaning?.translations);
    const scores = meaning ? fuse(lexical, meaning.similarities) : lexical;
    const matches = bestPlaces(scores, Math.max(limit, TIED_PLACES)).map((at) => ({
      skill: skills[at] as Skill,
      score: scores[at] as number,
    }));
    const scoreOf = await this.quality.scores();
    return breakTies(matches, ({ skill }) => scoreOf(skill.name)).slice(0, limit);
  }

  #currentSkills(): Skill[] {
    const all = this.catalog.skills;
    if (this.#indexed?.all !== all) {
      this.#indexed = { all, visible: all.filter(({ userOnly }) => !userOnly) };
      this.#lexical.update(this.#indexed.visible);
    }
    return this.#indexed.visible;
  }
}

/** What is asked stands before or after a long paste, seldom inside it. */
function shortened(query: string): string {
  const text = query.trim();
  if (text.length <= 2 * QUERY_CHARACTERS) return text;
  return `${text.slice(0, QUERY_CHARACTERS)}\n${text.slice(-QUERY_CHARACTERS)}`;
}
