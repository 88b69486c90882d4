export interface SkillFolder {
  /** Its name below skills/. */
  name: string;
  folder: string;
}

/** Gives a command more or less access to one existing path than it would have. The path is the same inside. */
export interface Mount {
  path: string;
  access: "write" | "read" | "none";
}

export interface Command {
  /** Shell text. */
  text: string;
  /** The working folder, as a real path. It is the only folder where writes outlast the command. */
  workspace: string;
  skills: readonly SkillFolder[];
  /** The command cannot read these paths, even where they lie inside a folder that it can read. */
  privatePaths: readonly string[];
  /** Applied in order, over the workspace. */
  mounts?: readonly Mount[];
  network: boolean;
  /** The environment variables that the operator has granted. */
  env: Record<string, string>;
  timeoutSeconds: number;
  memoryMegabytes: number;
  signal: AbortSignal;
}

export interface CommandResult {
  /** Standard output and standard error, in the order of arrival. */
  output: string;
  /** The exit status as a shell reports it: after a signal, 128 plus the signal's number. */
  status: number;
  /** Memory is sampled, so a brief peak can be missed. It is not measured on Windows. */
  peakMegabytes?: number;
  /** The limit that ended the command. */
  exceeded?: "time" | "memory" | "output";
}
