import type { BaseMessage } from "@langchain/core/messages";
import { DeltaValue, MessagesDeltaValue, ReducedValue, StateSchema } from "@langchain/langgraph";
import { z } from "zod";
import type { Progress } from "../tools/pipeline/pending-call.js";

const names = z.array(z.string());
const skillChange = z.union([names, z.object({ load: names.optional(), unload: names.optional() })]);

/** A list of names to load, or names to load and unload. */
export type SkillChange = z.infer<typeof skillChange>;

export function changeSkills(loaded: string[], change: SkillChange): string[] {
  const { load = [], unload = [] } = Array.isArray(change) ? { load: change } : change;
  return [...new Set([...loaded.filter((name) => !unload.includes(name)), ...load])];
}

export const skillFields = {
  loadedSkills: new ReducedValue(
    names.default(() => []),
    { inputSchema: skillChange.default(() => []), reducer: changeSkills },
  ),
  boundTools: names.default(() => []),
  toolOwners: names.default(() => []),
  /** The content hash of each installed skill as the thread last had it, which keeps it on one side of a rollout. */
  skillVersions: z.record(z.string(), z.string()).default(() => ({})),
  /** Calls that are paused for a person, by id. Writing `null` removes one. */
  waiting: new ReducedValue(
    z.record(z.string(), z.custom<Progress>()).default(() => ({})),
    {
      inputSchema: z.record(z.string(), z.custom<Progress | null>()).default(() => ({})),
      reducer: (waiting, changes) =>
        Object.fromEntries(
          Object.entries({ ...waiting, ...changes }).filter((entry): entry is [string, Progress] => entry[1] !== null),
        ),
    },
  ),
};

export const AgentState = new StateSchema({ messages: MessagesDeltaValue, ...skillFields });

const { valueSchema, inputSchema, reducer, jsonSchemaExtra } = MessagesDeltaValue;
const rarelyCopied = new DeltaValue(valueSchema, { inputSchema, reducer, jsonSchemaExtra, snapshotFrequency: 2000 });

/** Each snapshot stores all messages again. Our own store replays a thread in one query, so it needs few. */
export const AgentStateInOwnStore = new StateSchema({ messages: rarelyCopied, ...skillFields }) as typeof AgentState;

export interface ThreadState {
  messages: BaseMessage[];
  loadedSkills: string[];
  boundTools: string[];
  toolOwners: string[];
  skillVersions: Record<string, string>;
  waiting: Record<string, Progress>;
}

export type ThreadUpdate = {
  messages?: BaseMessage[];
  loadedSkills?: SkillChange;
  boundTools?: string[];
  toolOwners?: string[];
  skillVersions?: Record<string, string>;
  waiting?: Record<string, Progress | null>;
};
