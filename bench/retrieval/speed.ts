import { Catalog } from "../../src/catalog/catalog.js";
import { loadConfig } from "../../src/config/config.js";
import { SkillSearch } from "../../src/search/skill-search.js";
import { RecentQuality } from "../../src/telemetry/stats/recent-quality.js";
import type { Query } from "./sets.js";

const SIZES = [100, 1000, 10_000, 100_000];
const QUERIES = 100;
const LIMIT = 120;

async function milliseconds(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return Number((performance.now() - startedAt).toFixed(1));
}

/** Repeats a set's skills up to each size. Copies share their text, so cached vectors serve them all. */
export async function measureSpeed(folder: string, queries: Query[]): Promise<object[]> {
  const real = new Catalog(loadConfig({ skills: [folder] })).skills;
  const rows: object[] = [];
  for (const size of SIZES) {
    for (const ranking of ["words", "combined"]) {
      const catalog = { skills: Array.from({ length: size }, (_, at) => ({ ...real[at % real.length] })) };
      const searchConfig = loadConfig(ranking === "words" ? { embeddings: false } : {});
      const search = new SkillSearch(catalog, searchConfig, new RecentQuality(searchConfig));
      const first = await milliseconds(() => search.search("first"));
      const times: number[] = [];
      for (const { query } of queries.slice(0, QUERIES))
        times.push(await milliseconds(() => search.rank(query, LIMIT)));
      times.sort((a, b) => a - b);
      catalog.skills = catalog.skills.with(0, { ...catalog.skills[0] });
      const afterEdit = await milliseconds(() => search.rank("edited", LIMIT));
      await search.close();
      const [median, p95] = [0.5, 0.95].map((share) => times[Math.floor(share * times.length)]);
      rows.push({ skills: size, ranking, first, median, p95, afterEdit });
    }
  }
  return rows;
}
