import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { describeIssues } from "../config/settings.js";
import { messageOf, SkillgateError } from "../util/errors.js";
import { decodeText } from "../util/text.js";
import { skillKey } from "./names.js";

// Format 2 adds `plugin` to a release.
const FORMAT_VERSION = 2;

const membershipSchema = z.object({
  name: z.string(),
  /** What the skill was made from, unless it has a SKILL.md of its own. */
  kind: z.enum(["command", "agent", "servers"]).optional(),
  /** The plugin's skills that changed in one command share this number, and `rollback` takes them back together. */
  revision: z.number(),
  /** The whole plugin was asked for, so an update also brings the parts that it gains. */
  isWhole: z.boolean().optional(),
  /** What the plugin has that has no effect here, in sentences. */
  unsupported: z.array(z.string()).optional(),
});

const releaseSchema = z.object({
  /** A git URL, a folder or an archive. */
  source: z.string(),
  /** The branch or tag that updates follow. */
  ref: z.string().optional(),
  commit: z
    .string()
    .regex(/^[\da-f]{40,64}$/)
    .optional(),
  /** The skill's folder within the source, or a command's or agent's file, with forward slashes. */
  path: z.string(),
  /** SHA-256 of the skill's files. */
  hash: z.string().regex(/^[\da-f]{64}$/),
  /** As SKILL.md declares it. */
  version: z.string().optional(),
  plugin: membershipSchema.optional(),
});

const entrySchema = z.object({
  current: releaseSchema,
  /** What `rollback` goes back to, newest first. */
  previous: z.array(releaseSchema).default([]),
  rollout: z.object({ next: releaseSchema, percent: z.number().min(0).max(100) }).optional(),
});

// Names are checked because each becomes a folder, and a lock file may come from someone else.
const nameSchema = z.string().refine((name) => name !== "" && name === skillKey(name), "is not a skill's name");
const lockSchema = z.object({ version: z.literal([1, FORMAT_VERSION]), skills: z.record(nameSchema, entrySchema) });

export type Membership = z.infer<typeof membershipSchema>;
export type Release = z.infer<typeof releaseSchema>;
export type LockEntry = z.infer<typeof entrySchema>;
export type Lock = z.infer<typeof lockSchema>;

/** The older format is kept for as long as it will do, so that older releases can still use the file. */
export function lockOf(skills: Lock["skills"]): Lock {
  const releases = Object.values(skills).flatMap((entry) => [entry.current, entry.rollout?.next, ...entry.previous]);
  return { version: releases.some((release) => release?.plugin) ? FORMAT_VERSION : 1, skills };
}

/** The one record of what is installed: replacing this file is what switches a version. */
export function lockPath(home: string): string {
  return join(home, "skills.lock.json");
}

/** Each version has a folder of its own, which still ends in the skill's name, as the specification asks. */
export function releaseFolder(home: string, name: string, { hash }: Pick<Release, "hash">): string {
  return join(home, "installed", name, hash.slice(0, 12), name);
}

/** The shortened content hash of the installed version that contains this folder, if there is one. */
export function releaseHashOf(folder: string): string | undefined {
  return /[\\/]installed[\\/]([^\\/]+)[\\/]([\da-f]{12})[\\/]\1([\\/]|$)/.exec(folder)?.[2];
}

export function readLock(path: string): Lock {
  if (!existsSync(path)) return lockOf({});
  try {
    const data = JSON.parse(decodeText(readFileSync(path)));
    if (data?.version > FORMAT_VERSION)
      throw new Error(`A newer skillgate wrote it (format ${data.version}), so upgrade.`);
    const lock = lockSchema.safeParse(data);
    if (lock.error) throw new Error(describeIssues(lock.error));
    return lock.data;
  } catch (error) {
    throw new SkillgateError(`${path}: ${messageOf(error)}`);
  }
}
