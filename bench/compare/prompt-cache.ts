import { type Bench, inTurn, type Row, requestsOf, sum, withEachAgent } from "./bench.js";
import { contenders } from "./contenders.js";
import { followUps } from "./conversation.js";
import { drawTasks, writeSkills } from "./skill-set.js";
import { tokensOf } from "./tokens.js";

const turns = 20;
const seeds = [1, 2, 3, 4, 5];

function sharedStart(a: number[], b: number[]): number {
  const difference = a.findIndex((token, place) => token !== b[place]);
  return difference < 0 ? a.length : difference;
}

/** A request pays for what follows the longest start that it shares with any earlier one. */
function uncached(requests: number[][]): number {
  return sum(
    requests.map(
      (tokens, index) =>
        tokens.length - Math.max(0, ...requests.slice(0, index).map((earlier) => sharedStart(tokens, earlier))),
    ),
  );
}

/** For each contender, the tokens of each request: three tasks, each with its follow-ups. */
function play(bench: Bench, seed: number, hasTools: boolean): Promise<number[][][]> {
  const { skills, tasks } = drawTasks(bench.set, 100, 3, seed);
  if (!hasTools) for (const skill of skills) skill.tool = undefined;
  const script = tasks.flatMap(({ text, skill }) => [
    { text, work: { load: skill, call: skill.tool } },
    ...followUps.map((text, place) => ({ text, work: { call: place % 2 ? skill.tool : undefined } })),
  ]);
  return withEachAgent(bench, writeSkills(bench.folder, skills), async (agent) => {
    const requests = await inTurn(script.slice(0, turns), (turn) => requestsOf(bench, agent, { ...turn, thread: "t" }));
    return requests.flat().map(tokensOf);
  });
}

export async function promptCache(bench: Bench): Promise<Row[]> {
  const withTools = await inTurn(seeds, (seed) => play(bench, seed, true));
  const without = await inTurn(seeds, (seed) => play(bench, seed, false));
  const row = (measure: string, threads: number[][][][], count: (requests: number[][]) => number): Row => ({
    measure,
    unit: "tokens",
    values: contenders.map((_, place) => Math.round(sum(threads.map((all) => count(all[place] ?? []))) / seeds.length)),
  });
  const toolless = row("Uncached, 20 turns, skills without tools", without, uncached);
  return [
    row("Uncached, 20 turns, 3 of 100 skills", withTools, uncached),
    row("Cached or not, the same thread", withTools, (requests) => requests.flat().length),
    // With no tools to bind, the last contender cannot do the work.
    { ...toolless, values: toolless.values.slice(0, -1) },
  ];
}
