import type { ServerConfig } from "../settings.js";

/** What a SKILL.md says. */
export interface SkillManifest {
  name: string;
  description: string;
  body: string;
  /** Tools and servers of the host that this skill unlocks. */
  includeTools: string[];
}

/** A skill folder at one moment. It is never changed: an edit makes a new one. */
export interface Skill extends SkillManifest {
  /** The SKILL.md. */
  path: string;
  folder: string;
  /** What the model may read, relative to `folder`, with forward slashes. */
  files: string[];
  servers: Record<string, ServerConfig>;
  /** The skill's tools.ts, tools.js or tools.mjs. */
  toolsModule?: { path: string; source: string };
}

export interface Diagnostic {
  path: string;
  severity: "error" | "warning";
  message: string;
}
