import { Catalog } from "../catalog/catalog.js";
import { type Config, loadConfig } from "../config/config.js";
import type { SettingsInput } from "../config/settings.js";
import type { SearchOptions, SkillSearch } from "../search/skill-search.js";
import { RecentQuality } from "../telemetry/stats/recent-quality.js";

export interface SearchResult {
  name: string;
  description: string;
  /** The SKILL.md. */
  path: string;
  /** Orders the results of one search, and means nothing beyond it. */
  score: number;
}

class SearchableCatalog extends Catalog {
  readonly #search: SkillSearch;

  constructor(config: Config, Search: typeof SkillSearch) {
    super(config);
    this.#search = new Search(this, config, new RecentQuality(config));
  }

  /** The best skills for a request, best first. The first search waits for the embedding model and the vectors. */
  async search(query: string, options?: SearchOptions): Promise<SearchResult[]> {
    this.refresh();
    const matches = await this.#search.search(query, options);
    return matches.map(({ skill: { name, description, path }, score }) => ({ name, description, path, score }));
  }

  /** Ends the embedding model's process, if a search started one. */
  close(): Promise<void> {
    return this.#search.close();
  }
}

/** Reads the skills, with no chat model, server or thread store. */
export async function openCatalog(options: SettingsInput = {}): Promise<SearchableCatalog> {
  // Search is imported here, so that a host that only makes an agent loads no embedding code.
  const { SkillSearch } = await import("../search/skill-search.js");
  return new SearchableCatalog(loadConfig(options), SkillSearch);
}
