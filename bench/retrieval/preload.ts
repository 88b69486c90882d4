import { Catalog } from "../../src/catalog/catalog.js";
import type { Skill } from "../../src/catalog/skill.js";
import { loadConfig } from "../../src/config/config.js";
import { SkillSearch } from "../../src/search/skill-search.js";
import { RecentQuality } from "../../src/telemetry/stats/recent-quality.js";
import { percent, type Query } from "./sets.js";

/** Asks each request twice: of a catalog that has its skill, and of one that does not. */
export async function measurePreload(set: string, folder: string, queries: Query[]): Promise<object[]> {
  const config = loadConfig({ skills: [folder] });
  const all = new Catalog(config).skills;
  const catalog = { skills: all };
  const search = new SkillSearch(catalog, config, new RecentQuality(config));
  let seed = 1;
  const sample = (size: number, first: Skill[], others: Skill[]): Skill[] => {
    const chosen = new Set(first);
    while (chosen.size < size) {
      seed = (seed * 48_271) % 2_147_483_647;
      chosen.add(others[seed % others.length]);
    }
    return [...chosen];
  };

  const rows: object[] = [];
  for (const size of [5, 50, all.length]) {
    const count = { present: 0, absent: 0, right: 0, wrong: 0, whenAbsent: 0 };
    for (const [key, group] of groupByGold(queries)) {
      const gold = all.filter(({ name }) => JSON.parse(key).includes(name));
      const others = all.filter((skill) => !gold.includes(skill));
      for (const isPresent of gold.length ? [true, false] : [false]) {
        for (const { query } of group) {
          const whole = isPresent ? all : others;
          catalog.skills = size === all.length ? whole : sample(size, isPresent ? gold : [], others);
          const skill = await search.sureMatch(query);
          count[isPresent ? "present" : "absent"]++;
          if (skill) count[gold.includes(skill) ? "right" : isPresent ? "wrong" : "whenAbsent"]++;
        }
      }
    }
    const precision = percent(count.right, count.right + count.wrong + count.whenAbsent);
    rows.push({ set, skills: size, ...count, precision, coverage: percent(count.right, count.present) });
  }
  return rows;
}

/** So that the whole catalog is indexed once for each skill left out, not for each request. */
function groupByGold(queries: Query[]): Map<string, Query[]> {
  const groups = new Map<string, Query[]>();
  for (const query of queries) {
    const key = JSON.stringify(query.gold);
    groups.set(key, [...(groups.get(key) ?? []), query]);
  }
  return groups;
}
