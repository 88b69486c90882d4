import type { ServerConfig } from "../config/settings.js";
import type { Installer } from "./parse/installers.js";

export interface SkillDependency {
  name: string;
  /** A semver range. */
  range?: string;
  /** True for an entry of `dependencies`, which is skipped if it names no skill (such as `numpy`). */
  optional: boolean;
}

/** What a SKILL.md says, whichever agent it was written for. */
export interface SkillManifest {
  name: string;
  description: string;
  body: string;
  whenToUse?: string;
  version?: string;
  tags: string[];
  enabled: boolean;
  /** Loaded from the start of every thread. */
  always: boolean;
  /** `disable-model-invocation`: hidden from the model, and loaded only by `/name`. */
  userOnly: boolean;
  /** `user-invocable: false`: `/name` does not load it. */
  modelOnly: boolean;
  /** `argument-hint`: what the user may type after `/name`. */
  argumentHint?: string;
  /** `arguments`: names for the words after `/name`, in order. */
  argumentNames: string[];
  /** OpenClaw's `os`: the systems that it works on, as Node names them. With none, it works on all. */
  platforms: string[];
  /** The fields that it sets, and that have an effect only in other agents. */
  ignoredFields: string[];
  /** `context: fork`: it runs in a sub-agent, where there can be one. */
  isForked: boolean;
  /** `tools` and `disallowedTools` of a forked skill: all that its sub-agent may have, and what it may not. */
  toolLimits?: { only?: string[]; never: string[] };
  /** Tools that need no approval. Listing a tool here never unlocks it. */
  allowedTools: string[];
  /** Tools and servers of the host that this skill unlocks. */
  includeTools: string[];
  /** One of `anyBins` is enough. */
  requires: { tools: string[]; mcp: string[]; bins: string[]; anyBins: string[]; env: string[] };
  /** OpenClaw's `install`: the ways to get its programs. */
  installers?: Installer[];
  dependencies: SkillDependency[];
  /** The scalar entries under `metadata`, as written. */
  metadata: Record<string, string>;
}

/** A skill folder at one moment. It is never changed: an edit makes a new one. */
export interface Skill extends SkillManifest {
  /** The SKILL.md. */
  path: string;
  folder: string;
  /** For an installed skill, its folder's name in the source. */
  sourceFolder?: string;
  /** What the model may read, relative to `folder`, with forward slashes. */
  files: string[];
  servers: Record<string, ServerConfig>;
  /** Its servers are its plugin's, so they are not all that it was written to use. */
  hasPluginServers?: boolean;
  /** The skill's tools.ts, tools.js or tools.mjs. */
  toolsModule?: { path: string; source: string };
  /** The files that trust covers, and a stamp that changes when one of them does. */
  code: { files: string[]; stamp: string };
  isFromTrustedPlace: boolean;
  /** It stands for a forked skill, and has none of its text, files or tools. */
  isStub?: boolean;
  /** Why the skill cannot be loaded although its SKILL.md is valid, such as a broken mcp.json. */
  fault?: string;
}

export interface Diagnostic {
  path: string;
  severity: "error" | "warning";
  message: string;
}
