export interface SkillFolder {
  /** Its name below skills/. */
  name: string;
  folder: string;
}

export interface Command {
  /** Shell text. */
  text: string;
  /** A real path: the working folder, and the only one where writes last. */
  workspace: string;
  skills: readonly SkillFolder[];
  /** Closed even where they lie inside a folder that is open. */
  privatePaths: readonly string[];
  network: boolean;
  /** Granted variables. */
  env: Record<string, string>;
  timeoutSeconds: number;
  memoryMegabytes: number;
  signal: AbortSignal;
}

export interface CommandResult {
  /** Standard output and standard error, in the order of arrival. */
  output: string;
  /** As a shell gives it: 128 and the number for a signal. */
  status: number;
  /** Sampled, so a brief peak can be missed. Absent on Windows. */
  peakMegabytes?: number;
  /** The limit that ended the command. */
  exceeded?: "time" | "memory" | "output";
}
