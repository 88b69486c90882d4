import { openCatalog } from "../../src/adapters/open-catalog.js";
import { percent, type Query } from "./sets.js";

const DEPTHS = [1, 10, 20, 100];

/** A table row for each list of queries: the mean share of a query's right skills among the first results. */
export async function measureRecall(folder: string, lists: Record<string, Query[]>): Promise<object[]> {
  const rows: object[] = [];
  for (const embeddings of [false, undefined] as const) {
    const catalog = await openCatalog({ skills: [folder], ...(embeddings === false && { embeddings }) });
    for (const [set, all] of Object.entries(lists)) {
      const queries = all.filter(({ gold }) => gold.length);
      const found = DEPTHS.map(() => 0);
      for (const { query, gold } of queries) {
        const names = (await catalog.search(query, { limit: Math.max(...DEPTHS) })).map(({ name }) => name);
        DEPTHS.forEach((depth, at) => {
          found[at] += names.slice(0, depth).filter((name) => gold.includes(name)).length / gold.length;
        });
      }
      const recalls = DEPTHS.map((depth, at) => [`@${depth}`, percent(found[at], queries.length)]);
      const ranking = embeddings === false ? "words" : "combined";
      rows.push({ set, queries: queries.length, ranking, ...Object.fromEntries(recalls) });
    }
    await catalog.close();
  }
  return rows;
}
