import type { Config } from "../../config/config.js";
import { SkillgateError } from "../../util/errors.js";
import type { AgentEvent } from "../events.js";
import { readLogFiles } from "./file-events.js";

export interface EventFilter {
  /** An ISO time. */
  since?: string;
  /** Only events whose trace starts with one of these, or whose thread is one. */
  ids?: string[];
  /** Leaves out tool lists, arguments, results and matched requests, which are most of the bytes. */
  isBrief?: boolean;
  /** Only the end of the files, or of the table. */
  latest?: { bytes: number; rows: number };
}

/** Hands over the logged events, oldest first within each store, without holding them. */
export type EventSource = (filter: EventFilter, visit: (event: AgentEvent) => void) => Promise<void>;

interface SourceOptions {
  isLocal?: boolean;
  warn(message: string): void;
}

/** The log in the home folder, and what `serve` has stored in DATABASE_URL. */
export function eventSource({ home, env }: Config, { isLocal, warn }: SourceOptions): EventSource {
  const warned = new Set<string>();
  return async (filter, visit) => {
    const checked = (event: AgentEvent): void => {
      if (event.v > 1) throw new SkillgateError(`A newer skillgate wrote this log (format ${event.v}), so upgrade.`);
      visit(event);
    };
    for (const path of await readLogFiles(home, filter, checked)) {
      if (!warned.has(path)) warn(`Passed over lines that are not events as skillgate writes them, in ${path}`);
      warned.add(path);
    }
    if (isLocal || !/^postgres(ql)?:/.test(env.DATABASE_URL ?? "")) return;
    await (await import("./database-events.js")).readDatabase(env.DATABASE_URL as string, filter, checked);
  };
}
