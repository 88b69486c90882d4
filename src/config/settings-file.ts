import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse } from "yaml";
import { messageOf, UsageError } from "../util/errors.js";
import { fingerprintOf } from "../util/fingerprint.js";
import { decodeText } from "../util/text.js";
import { parseSettings, type SettingsInput } from "./settings.js";
import type { Trustable } from "./trust-store.js";

export const settingsFileName = "skillgate.yaml";

const harmlessKey =
  /^(skills|home|systemPrompt|maxModelCalls|modelRetries|modelTakesImages|preload|smallModel|\w+(Seconds|Tokens))$/;

export interface SettingsFile extends Trustable {
  text: string;
  settings: SettingsInput;
}

export function readSettingsFile(folder: string): SettingsFile | undefined {
  const path = join(folder, settingsFileName);
  if (!existsSync(path)) return undefined;
  let text: string;
  let settings: SettingsInput;
  try {
    text = decodeText(readFileSync(path));
    settings = parse(text) ?? {};
  } catch (error) {
    throw new UsageError(`${path}: ${messageOf(error)}`);
  }
  parseSettings(settings, path);
  if (settings.skills) settings.skills = settings.skills.map((skills) => resolve(dirname(path), skills));
  if (settings.home) settings.home = resolve(dirname(path), settings.home);
  return { path, text, settings, fingerprint: fingerprintOf(text) };
}

/** Splits off the settings that run no code, grant nothing and send nothing anywhere. */
export function harmlessSettings(all: SettingsInput): { harmless: SettingsInput; withheld: string[] } {
  const harmless: SettingsInput = {
    ...Object.fromEntries(Object.entries(all).filter(([key]) => harmlessKey.test(key))),
    approval: { ask: all.approval?.ask, deny: all.approval?.deny },
    // With no roles at all, every user would have every skill.
    roles: all.roles && { "(untrusted)": {} },
    skillSettings: Object.fromEntries(
      Object.entries(all.skillSettings ?? {}).flatMap(([name, { enabled }]) =>
        enabled === false ? [[name, { enabled }]] : [],
      ),
    ),
  };
  const keys = Object.keys(all) as (keyof SettingsInput)[];
  const withheld = keys.filter((key) => !isDeepStrictEqual(all[key], JSON.parse(JSON.stringify(harmless))[key]));
  return { harmless, withheld };
}

/** Later settings win. Maps merge entry by entry, and approval rules add up, so no layer lifts another's refusal. */
export function mergeSettings(...layers: (SettingsInput | undefined)[]): SettingsInput {
  const merged: Record<string, unknown> = {};
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    const isMap = typeof value === "object" && !Array.isArray(value) && !["fallbackModel", "embeddings"].includes(key);
    if (value !== undefined) merged[key] = isMap ? { ...(merged[key] as object), ...value } : value;
  }
  const rules = (kind: "allow" | "ask" | "deny"): string[] => layers.flatMap((layer) => layer?.approval?.[kind] ?? []);
  merged.approval = { allow: rules("allow"), ask: rules("ask"), deny: rules("deny") };
  return merged;
}
