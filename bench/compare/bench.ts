import { randomUUID } from "node:crypto";
import { type Agent, type Contender, contenders, openAgent, type Setup } from "./contenders.js";
import type { ChatRequest, LoopbackModel, Work } from "./loopback-model.js";
import type { SkillSet } from "./skill-set.js";

/** What every measure works with. */
export interface Bench {
  set: SkillSet;
  model: LoopbackModel;
  baseUrl: string;
  /** Removed at the end. */
  folder: string;
}

export interface Row {
  measure: string;
  unit?: string;
  /** In the order of `contenders`. */
  values: number[];
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] as number) + (sorted[Math.ceil(middle)] as number)) / 2;
}

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export async function inTurn<Item, Result>(
  items: readonly Item[],
  run: (item: Item, index: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const [index, item] of items.entries()) results.push(await run(item, index));
  return results;
}

export async function withAgent<Result>(setup: Setup, use: (agent: Agent) => Promise<Result>): Promise<Result> {
  const agent = await openAgent(setup);
  return use(agent).finally(agent.close);
}

export function withEachAgent<Result>(
  { baseUrl }: Bench,
  root: string,
  use: (agent: Agent, contender: Contender) => Promise<Result>,
): Promise<Result[]> {
  return inTurn(contenders, (contender) => withAgent({ contender, root, baseUrl }, (agent) => use(agent, contender)));
}

/** What the model was sent during one turn. */
export async function requestsOf(
  { model }: Bench,
  agent: Agent,
  { text, work, thread = randomUUID() }: { text: string; work?: Work; thread?: string },
): Promise<ChatRequest[]> {
  model.expect(work);
  await agent.turn(thread, text);
  return model.requests;
}
