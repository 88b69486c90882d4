// This folder records eval runs, and replays them with no model or tool.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { toolPolicySchema } from "../../../config/settings.js";
import { messageOf, SkillgateError } from "../../../util/errors.js";
import { fingerprintOf } from "../../../util/fingerprint.js";
import { decodeText } from "../../../util/text.js";
import { readInSkill } from "../cases/input-files.js";

const file = "evals/recording.json";
const object = z.record(z.string(), z.unknown());
const call = z.object({ name: z.string(), args: object });

const tool = toolPolicySchema.extend({
  id: z.string(),
  name: z.string(),
  origin: z.string(),
  description: z.string(),
  parameters: object,
  readOnly: z.boolean(),
});

const result = call.extend({
  text: z.string(),
  /** `unknown`: it failed, and may have taken effect. */
  status: z.enum(["ok", "failed", "unknown"]),
  /** The calls that it made, and the files that it wrote. */
  calls: z.array(call).optional(),
  files: z.array(z.string()).optional(),
  /** For `delegate`: the sub-agent's loads and calls, which the checks look at. */
  events: z.array(object).optional(),
});

const runSchema = z.object({
  model: z.string(),
  /** A hash of each thing that the run rested on, by its name in words. */
  restsOn: z.record(z.string(), z.string()),
  replies: z.array(z.object({ text: z.string(), calls: z.array(call.extend({ id: z.string() })), marks: object })),
  /** By skill: its tools, or why it had none. */
  tools: z.record(z.string(), z.union([z.object({ list: z.string() }), z.object({ error: z.string() })])),
  results: z.array(result),
  rejected: z.array(call),
  /** Absent if no judge was asked. */
  verdicts: z.array(z.object({ text: z.string(), passed: z.boolean(), reason: z.string() })).optional(),
  notes: z.array(z.string()),
  cost: z.object({ milliseconds: z.number(), inputTokens: z.number(), outputTokens: z.number() }),
});

const recordingSchema = z.object({
  version: z.literal(1),
  /** By hash, since most runs have the same ones. */
  toolLists: z.record(z.string(), z.array(tool)),
  cases: z.array(z.object({ id: z.string(), runs: z.array(runSchema).min(1) })),
});

type ToolEntry = z.output<typeof tool>;
export type RecordedRun = Omit<z.output<typeof runSchema>, "tools"> & { tools: Record<string, ToolEntry[] | string> };
export type RecordedResult = z.output<typeof result>;
/** The runs of each case, by its id. */
export type Recording = Map<string, RecordedRun[]>;

/** A tool without its code. */
export const toolEntry = (given: object): ToolEntry => tool.parse(given);

export function readRecording(folder: string): Recording {
  if (!existsSync(join(folder, file))) return new Map();
  try {
    const { toolLists, cases } = recordingSchema.parse(JSON.parse(decodeText(readInSkill(folder, file))));
    const unpack = (run: z.output<typeof runSchema>): RecordedRun => ({
      ...run,
      tools: mapValues(run.tools, (given) => ("error" in given ? given.error : (toolLists[given.list] ?? []))),
    });
    return new Map(cases.map(({ id, runs }) => [id, runs.map(unpack)]));
  } catch (error) {
    const cause = error instanceof z.ZodError ? "It is not a recording of version 1." : messageOf(error);
    throw new SkillgateError(`${join(folder, file)}: ${cause} Delete it, and record again.`);
  }
}

export function writeRecording(folder: string, recording: Recording): void {
  const toolLists: Record<string, ToolEntry[]> = {};
  const pack = (given: ToolEntry[] | string): object => {
    if (typeof given === "string") return { error: given };
    const list = fingerprintOf(JSON.stringify(given)).slice(0, 12);
    toolLists[list] = given;
    return { list };
  };
  // A line for each case keeps both the file and its diffs small.
  const lines = [...recording].map(([id, runs]) =>
    JSON.stringify({ id, runs: runs.map((run) => ({ ...run, tools: mapValues(run.tools, pack) })) }),
  );
  mkdirSync(join(folder, "evals"), { recursive: true });
  const text = `{"version":1,"cases":[\n${lines.join(",\n")}\n],"toolLists":${JSON.stringify(toolLists)}}\n`;
  writeFileSync(join(folder, file), text);
}

function mapValues<From, To>(record: Record<string, From>, change: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));
}
