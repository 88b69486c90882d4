import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import envPaths from "env-paths";
import { EmbeddedChatModel } from "../../dist/models/embedded/embedded-model.js";
import { inTurn, sum } from "../compare/bench.js";
import { tableOf } from "../compare/table.js";
import { openAllTools } from "./contenders/all-tools.js";
import type { OpenContender } from "./contenders/contender.js";
import { openDeepagents } from "./contenders/deepagents.js";
import { openSkillgate } from "./contenders/skillgate.js";
import { heldOut } from "./held-out.js";
import { play, type TurnRecord } from "./play.js";
import { skillToolNames } from "./skill-tools.js";
import type { Conversations } from "./task.js";
import { tuning } from "./tuning.js";

/** Small models repeat themselves up to whatever limit there is. */
const REPLY_TOKENS = 256;

export const halves = { tuning, "held-out": heldOut };
export const taskContenders = {
  skillgate: openSkillgate,
  deepagents: openDeepagents,
  "all-tools": openAllTools,
} satisfies Record<string, OpenContender>;
type ContenderName = keyof typeof taskContenders;

export interface TaskOptions {
  /** A .gguf path or an `hf:` name. Without it, the embedded model's default is used. */
  model?: string;
  half: keyof typeof halves;
  contenders: ContenderName[];
  /** Only conversations whose id contains this text are played. */
  match?: string;
  seed: number;
}

/** Plays the tasks with each contender on a real model, and returns the table of results. */
export async function realTasks(folder: string, options: TaskOptions): Promise<string> {
  const { half, match = "", model = "the default model", seed } = options;
  const chosen = Object.entries(halves[half]).filter(([id]) => id.includes(match));
  if (!chosen.length) throw new Error(`No conversation of the ${half} half has "${match}" in its id.`);
  const rows = await inTurn(options.contenders, async (name) =>
    rowOf(name, await measure(name, Object.fromEntries(chosen), folder, options)),
  );
  const heading = ["Contender", "Turns", "Right", "Made up", "Seconds", "Model calls", "Tokens read", "Tokens written"];
  return `Real tasks: the ${half} half, on ${model}, with seed ${seed}.\n\n${tableOf(heading, rows)}`;
}

async function measure(
  name: ContenderName,
  conversations: Conversations,
  folder: string,
  { model: source, seed }: TaskOptions,
): Promise<TurnRecord[]> {
  const skillTools = await skillToolNames();
  const cacheFolder = envPaths("skillgate", { suffix: "" }).cache;
  const model = new EmbeddedChatModel({ source, cacheFolder, maxTokens: REPLY_TOKENS, seed });
  const records: TurnRecord[] = [];
  await model.prepare();
  const contender = await taskContenders[name](model, mkdtempSync(join(folder, "tasks-")));
  try {
    for await (const record of play({ contender, model, conversations, skillTools })) {
      console.error(JSON.stringify({ contender: name, ...record }));
      records.push(record);
    }
    return records;
  } finally {
    await contender.close();
    await model.close();
  }
}

function rowOf(name: string, records: TurnRecord[]): (string | number)[] {
  const columns = ["right", "madeUp", "seconds", "modelCalls", "tokensRead", "tokensWritten"] as const;
  return [name, records.length, ...columns.map((column) => sum(records.map((record) => Number(record[column]))))];
}
