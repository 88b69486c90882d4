import type { PendingCall } from "../tools/pipeline/pending-call.js";
import { upgradePendingCall } from "./upgrade-pending-call.js";

/** All that a thread stores about its skills. It holds names only: no skill text, connection or secret. */
export interface SkillsState {
  /** A set, in load order. */
  loadedSkills: string[];
  /** The names of the tools that were derived for the coming model call. Only these may run. */
  boundTools: string[];
  /** For each of those names, a hash of the tool behind it, so that a name never passes to another tool. */
  toolOwners: string[];
  /** The content hash of each installed skill as the thread last had it, which keeps it on one side of a rollout. */
  skillVersions: Record<string, string>;
  /** What the person has allowed for the rest of this thread. */
  permissions: string[];
  /** The calls that are paused for a person, by id. */
  waiting: Record<string, PendingCall>;
}

/** A list of names to load, or names to load and unload. */
export type SkillChange = string[] | { load?: string[]; unload?: string[] };

/** Skills and waiting calls are given as changes, so that the updates of parallel calls merge. */
export type SkillsUpdate = Partial<Omit<SkillsState, "loadedSkills" | "waiting">> & {
  loadedSkills?: SkillChange;
  /** `null` removes a call. */
  waiting?: Record<string, PendingCall | null>;
};

/** What happened at one point of a thread. Order rules and the tool limit look back over these. */
export interface Activity {
  loadedSkills: string[];
  calledTools: string[];
  succeededTools: string[];
  /** A secret was replaced in a tool's result. */
  isRedacted?: boolean;
}

/** Fills in what a new thread lacks, and upgrades what an earlier release stored. */
export function readState(stored: Partial<SkillsState> = {}): SkillsState {
  const {
    loadedSkills = [],
    boundTools = [],
    toolOwners = [],
    skillVersions = {},
    permissions = [],
    waiting = {},
  } = stored;
  const calls = Object.entries(waiting).map(([id, call]) => [id, upgradePendingCall(id, call)]);
  return { loadedSkills, boundTools, toolOwners, skillVersions, permissions, waiting: Object.fromEntries(calls) };
}

export function applyUpdate(state: SkillsState, update: SkillsUpdate): SkillsState {
  const { loadedSkills = [], waiting = {}, ...replaced } = update;
  return {
    ...state,
    ...replaced,
    loadedSkills: changeSkills(state.loadedSkills, loadedSkills),
    waiting: changeWaiting(state.waiting, waiting),
  };
}

export function changeSkills(loaded: string[], change: SkillChange): string[] {
  const { load = [], unload = [] } = Array.isArray(change) ? { load: change } : change;
  return [...new Set([...loaded.filter((name) => !unload.includes(name)), ...load])];
}

export function changeWaiting(
  waiting: SkillsState["waiting"],
  changes: NonNullable<SkillsUpdate["waiting"]>,
): SkillsState["waiting"] {
  const entries = Object.entries({ ...waiting, ...changes });
  return Object.fromEntries(entries.filter((entry): entry is [string, PendingCall] => entry[1] !== null));
}
