// This folder reads the event log back, for `skillgate stats`, `skillgate trace` and the ranking of search results.
// `event-source.ts` streams the events from files and from PostgreSQL, `tally.ts` counts them into the figures that
// are declared here, and `traces.ts` picks out single turns.

/** A rate or percentile is `null` where there was nothing to measure. Times are in milliseconds. */
export interface Figures {
  loads: number;
  failedLoads: number;
  /** Loads after which the thread called none of the tools or scripts of the skill and its dependencies. */
  unusedLoads: number;
  toolCalls: number;
  successRate: number | null;
  p50: number | null;
  p95: number | null;
  /** Of the model calls made while it was loaded, shared equally among the loaded skills. */
  tokens: number;
  approvalsRefused: number;
  /** From 0 to 100. */
  quality: number;
}

export interface SkillStats extends Figures {
  name: string;
  /** Oldest first. */
  versions: (Figures & { version: string /** In a rollout. */; side?: "current" | "next" })[];
}

export interface Stats {
  since?: string;
  events: number;
  turns: number;
  /** Most loaded first. */
  skills: SkillStats[];
  neverUsed: string[];
  loadedNotUsed: { name: string; loads: number; unusedLoads: number }[];
  /** Requests that ended with no skill loaded, and searches that found none: the most frequent. */
  unmatched: { request: string; count: number }[];
  /** Turns in which one skill was loaded and left unused, and another was used. */
  mistaken: { loaded: string; used: string; count: number }[];
  /** By UTC day, oldest first. The percentiles are of model calls. */
  days: {
    day: string;
    turns: number;
    inputTokens: number;
    outputTokens: number;
    p50: number | null;
    p95: number | null;
  }[];
  /** The latest turns in which something failed, newest first. */
  failedTraces: string[];
}
