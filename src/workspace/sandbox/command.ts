import type { HostGrants, Refusal } from "./hosts.js";

export interface SkillFolder {
  /** Its name below skills/. */
  name: string;
  folder: string;
}

/** Gives a command more or less access to one existing path than it would have. The path is the same inside. */
export interface Mount {
  path: string;
  access: "write" | "read" | "none";
  /** What a read-only file shows in place of its own content. Only bubblewrap can do this. */
  text?: string;
}

/** A folder of a skill that has a package.json. Under bubblewrap it gets a node_modules, though it is read-only. */
export interface PackageFolder {
  /** Both are real paths. */
  path: string;
  modules: string;
  /** The command may write to `modules`, and to copies of package.json and the lock file that are then dropped. */
  isInstalling: boolean;
}

export interface Command {
  /** Shell text. */
  text: string;
  /** The working folder, as a real path. */
  workspace: string;
  /** Under bubblewrap this folder is /tmp, so that files there outlast the command. $TMPDIR never does. */
  tmp?: string;
  /** The workspace is the user's own, and may have a skills/ of its own. */
  isUsersFolder?: boolean;
  skills: readonly SkillFolder[];
  packageFolders?: readonly PackageFolder[];
  /** The command cannot read these paths, even where they lie inside a folder that it can read. */
  privatePaths: readonly string[];
  /** Applied in order, over the workspace. */
  mounts?: readonly Mount[];
  /** The machine's whole network, with no proxy. */
  network: boolean;
  /** Without `network`, the hosts that it may reach through our proxy. Without either, it has no way out. */
  hosts?: HostGrants;
  /** The environment variables that the operator has granted. */
  env: Record<string, string>;
  /** Variables that grant nothing, so that a change in them ends no server. */
  defaultEnv?: Record<string, string>;
  timeoutSeconds: number;
  memoryMegabytes: number;
  signal: AbortSignal;

  // connect.ts sets the rest.
  proxyPort?: number;
  /** The program that puts the sandbox in its turn's network. */
  entry?: [string, ...string[]];
  /** Ends the command as a limit does, with a result. */
  stopSignal?: AbortSignal;
  background?: Background;
}

/** Lets processes outlast their command's shell. Each `pid` is that of a sandbox. */
export interface Background {
  /** The sandboxes that run beside this one, and count towards its memory. */
  otherPids: readonly number[];
  /** The sandbox is built, and its shell is about to start. */
  onStart(pid: number): void;
  /** The shell has exited. */
  shouldKeep(pid: number): Promise<boolean>;
  onKept(pid: number, result: CommandResult, kill: () => void): void;
}

export interface CommandResult {
  /** Standard output and standard error, in the order of arrival. */
  output: string;
  /** The exit status as a shell reports it: after a signal, 128 plus the signal's number. */
  status: number;
  /** Memory is sampled, so a brief peak can be missed. It is not measured on Windows. */
  peakMegabytes?: number;
  /** The limit that ended the command. */
  exceeded?: "time" | "memory" | "output" | "hosts";
  refusedHosts?: ReadonlyMap<string, Refusal>;
}
