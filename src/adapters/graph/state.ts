import type { BaseMessage } from "@langchain/core/messages";
import { DeltaValue, MessagesDeltaValue, ReducedValue, StateSchema } from "@langchain/langgraph";
import { z } from "zod";
import { changeSkills, changeWaiting, type SkillsState, type SkillsUpdate } from "../../thread/state.js";
import type { PendingCall } from "../../tools/pipeline/pending-call.js";

export type ThreadState = SkillsState & { messages: BaseMessage[] };
export type ThreadUpdate = SkillsUpdate & { messages?: BaseMessage[] };

const names = z.array(z.string());
const skillChange = z.union([names, z.object({ load: names.optional(), unload: names.optional() })]);

/** `SkillsState` as LangGraph channels. */
export const skillFields = {
  loadedSkills: new ReducedValue(
    names.default(() => []),
    { inputSchema: skillChange.default(() => []), reducer: changeSkills },
  ),
  boundTools: names.default(() => []),
  toolOwners: names.default(() => []),
  skillVersions: z.record(z.string(), z.string()).default(() => ({})),
  permissions: names.default(() => []),
  waiting: new ReducedValue(
    z.record(z.string(), z.custom<PendingCall>()).default(() => ({})),
    { inputSchema: z.record(z.string(), z.custom<PendingCall | null>()).default(() => ({})), reducer: changeWaiting },
  ),
};

export const AgentState = new StateSchema({ messages: MessagesDeltaValue, ...skillFields });

const { valueSchema, inputSchema, reducer, jsonSchemaExtra } = MessagesDeltaValue;
const rarelyCopied = new DeltaValue(valueSchema, { inputSchema, reducer, jsonSchemaExtra, snapshotFrequency: 2000 });

/** Each snapshot stores all messages again. Our own store replays a thread in one query, so it needs few. */
export const AgentStateInOwnStore = new StateSchema({ messages: rarelyCopied, ...skillFields }) as typeof AgentState;
