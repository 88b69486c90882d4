import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Trustable } from "../config/trust-store.js";
import { fingerprintOf } from "../util/fingerprint.js";
import { PLUGIN_FOLDER } from "../util/plugin-root.js";
import type { Skill } from "./skill.js";
import { stampOf } from "./stamp.js";

type CodeFields = Pick<Skill, "servers" | "toolsModule" | "allowedTools">;

// Data files are left out, or a server that writes one beside itself would lose its trust.
const codeFile =
  /\.([cm]?[jt]sx?|py|sh|bash|ps1|bat|cmd|rb|pl|php|lua|exe|dll|so|node|wasm|jar|toml)$|(^|\/)((mcp|package)\.json|\.npmrc)$|^(scripts|bin)\//i;
const trustables = new WeakMap<Skill, { stamp: string; trustable: Trustable }>();

export function hasOwnTools({ servers, toolsModule }: CodeFields): boolean {
  return toolsModule !== undefined || Object.keys(servers).length > 0;
}

export function needsTrust(skill: CodeFields): boolean {
  return hasOwnTools(skill) || skill.allowedTools.length > 0;
}

/** The files whose content a person trusts with a skill: all code in its folder, and what its servers' commands name. */
export function codeFiles(skill: CodeFields & Pick<Skill, "files">): string[] {
  if (!needsTrust(skill)) return [];
  const commands = Object.values(skill.servers).flatMap(({ command, args }) => [command, ...args]);
  const isRun = (file: string): boolean =>
    !/\.(json|db|sqlite|txt|log|csv)$/.test(file) && (commands.includes(file) || commands.includes(`./${file}`));
  // A plugin's program may have any name, so all of its files but data count.
  const isPluginCode = (file: string): boolean =>
    file.startsWith(`${PLUGIN_FOLDER}/`) && !/\.(md|json|db|sqlite|txt|log|csv)$/.test(file);
  return skill.files.filter((file) => codeFile.test(file) || isRun(file) || isPluginCode(file));
}

/**
 * The fingerprint of a skill's code. mcp.json and the tools module run as the catalog read them, so that text is
 * hashed. Other code is loaded from disk when it runs, so it is hashed as it is now.
 */
export function trustableOf(skill: Skill): Trustable {
  const { servers, toolsModule, allowedTools, folder, code } = skill;
  const files = code.files.filter((file) => file !== "mcp.json" && join(folder, file) !== toolsModule?.path);
  const stamp = files.map((file) => stampOf(join(folder, file))).join();
  let known = trustables.get(skill);
  if (known?.stamp !== stamp) {
    const contents = files.flatMap((file) => [
      file,
      existsSync(join(folder, file)) ? readFileSync(join(folder, file)) : "",
    ]);
    const fingerprint = fingerprintOf(JSON.stringify([servers, toolsModule?.source, allowedTools]), ...contents);
    known = { stamp, trustable: { path: existsSync(folder) ? realpathSync(folder) : folder, fingerprint } };
    trustables.set(skill, known);
  }
  return known.trustable;
}

/** Describes what trusting the skill would allow, in lines for a person to read. Variables are not filled in. */
export function describeCode(skill: Skill): string[] {
  const { servers, toolsModule, allowedTools } = skill;
  const source = toolsModule?.source ?? "";
  const matches = (text: string, pattern: RegExp): string[] =>
    [...text.matchAll(pattern)].map(([, found = ""]) => found);
  const listed = (label: string, items: string[]): string[] =>
    items.length ? [`${label}: ${[...new Set(items)].join(", ")}`] : [];
  return [
    ...Object.values(servers).map(({ command, args, env, cwd, url }) => {
      const words = [...Object.entries(env).map(([name, value]) => `${name}=${value}`), command ?? "", ...args];
      const line = words.map((word) => (/\s/.test(word) ? JSON.stringify(word) : word)).join(" ");
      return command ? `Runs the command: ${line}${cwd ? ` (in ${cwd})` : ""}` : `Connects to: ${url}`;
    }),
    ...(toolsModule ? [`Runs, with your permissions: ${toolsModule.path}`] : []),
    ...listed("URLs in that code", matches(source, /(https?:\/\/[^\s"'`]+)/g)),
    ...listed("Reads the variables", [
      ...matches(JSON.stringify(servers), /\$\{(\w+)/g),
      ...matches(source, /process\.env(?:\.|\[["'])(\w+)/g),
    ]),
    ...listed("Uses without asking", allowedTools),
  ];
}
