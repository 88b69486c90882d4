import type { Catalog } from "../catalog/catalog.js";
import type { Skill } from "../catalog/skill.js";
import type { Config } from "../config.js";
import { LexicalIndex, type ToolNames } from "./lexical-index.js";
import { bestPlaces } from "./ranking.js";

export interface Match {
  skill: Skill;
  score: number;
}

export class SkillSearch {
  readonly #lexical: LexicalIndex;
  #indexed?: readonly Skill[];
  #skills: Skill[] = [];

  constructor(
    private readonly catalog: Catalog,
    readonly config: Config,
    knownToolNames?: ToolNames,
  ) {
    this.#lexical = new LexicalIndex(knownToolNames);
  }

  async rank(query: string, limit: number): Promise<Match[]> {
    if (this.#indexed !== this.catalog.skills) {
      this.#indexed = this.catalog.skills;
      this.#skills = this.#indexed.filter(({ userOnly }) => !userOnly);
      this.#lexical.update(this.#skills);
    }
    const scores = this.#lexical.scores(query.slice(0, 4000));
    return bestPlaces(scores, limit).map((at) => ({ skill: this.#skills[at] as Skill, score: scores[at] as number }));
  }

  async search(query: string, { limit = 10 }: { limit?: number } = {}): Promise<Match[]> {
    return this.rank(query, limit);
  }

  async sureMatch(query: string): Promise<Skill | undefined> {
    const [best, next] = await this.rank(query, 2);
    return best && best.score > 3 * (next?.score ?? 0) ? best.skill : undefined;
  }

  async close(): Promise<void> {
    this.#indexed = undefined;
  }
}
