import { type Bench, inTurn, median, type Row, requestsOf, withAgent, withEachAgent } from "./bench.js";
import { type Agent, contenders } from "./contenders.js";
import type { ChatRequest } from "./loopback-model.js";
import { draw, shuffled, writeSkills } from "./skill-set.js";
import { tokensOf } from "./tokens.js";

export const sizes = [3, 20, 100, 1000, 10_000];
const sweptSizes = [1, 5, 8, 10, 12, 14, 16, 18, 25, 30, 40, 60, 200, 300, 500];

/** One row for each of `sizes`, then the rest. */
export async function firstRequest(bench: Bench): Promise<Row[]> {
  const { set, folder, baseUrl } = bench;
  const byLength = set.queries.map(({ query }) => query).sort((a, b) => a.length - b.length);
  const queries = [...byLength.slice(-3).reverse(), ...shuffled(byLength, 1).slice(0, 97)];
  const count = (agent: Agent, texts: string[]): Promise<number[]> =>
    inTurn(texts, async (text) => tokensOf((await requestsOf(bench, agent, { text }))[0] as ChatRequest).length);

  const rows = await inTurn(sizes, async (size) => ({
    measure: `First request, ${size.toLocaleString("en")} skills, largest`,
    unit: "tokens",
    // The others' requests differ by the user's message alone, so the longest messages give their largest.
    values: await withEachAgent(bench, writeSkills(folder, draw(set, size)), async (agent, contender) =>
      Math.max(...(await count(agent, contender === "skillgate" ? queries : queries.slice(0, 3)))),
    ),
  }));

  // With so few skills, much depends on which they are.
  const typical = byLength[Math.floor(byLength.length / 2)] as string;
  const draws = await inTurn([...Array(15).keys()], (seed) =>
    withEachAgent(bench, writeSkills(folder, draw(set, 3, seed + 1)), (agent) => count(agent, [typical])),
  );
  const swept = await inTurn(sweptSizes, (size) =>
    withAgent({ contender: "skillgate", root: writeSkills(folder, draw(set, size, size)), baseUrl }, (agent) =>
      count(agent, queries.slice(0, 10)),
    ),
  );
  return [
    ...rows,
    {
      measure: "First request, 3 skills, typical",
      unit: "tokens",
      values: contenders.map((_, place) => median(draws.flatMap((counts) => counts[place] ?? []))),
    },
    {
      measure: `First request, largest at any of ${sizes.length + sweptSizes.length} sizes`,
      unit: "tokens",
      values: [Math.max(...swept.flat(), ...rows.map(({ values }) => values[0] as number))],
    },
  ];
}
