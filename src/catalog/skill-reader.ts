import { readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf } from "../util/errors.js";
import { PLUGIN_FOLDER, PLUGIN_SERVERS } from "../util/plugin-root.js";
import { decodeText } from "../util/text.js";
import { codeFiles, hasOwnTools } from "./code.js";
import type { SkillFolder } from "./folder-walker.js";
import { CODEX_FILE, isExplicitOnly } from "./parse/codex-policy.js";
import { parseServers } from "./parse/parse-servers.js";
import { MAX_SKILL_BYTES, parseSkill } from "./parse/parse-skill.js";
import type { Problem } from "./parse/problem.js";
import type { Skill } from "./skill.js";
import type { Stamps } from "./stamp.js";

/** A skill folder as it is on disk now. */
export interface Reading {
  path: string;
  skill?: Skill;
  problems: Problem[];
}

const toolsModules = ["tools.ts", "tools.js", "tools.mjs"];
// The model may not read these: mcp.json and dot-files may hold keys, and evals hold the expected answers.
const notForModel = /(^|\/)(\.|mcp\.json$)|^(evals|test_cases)\/|^skill\.md$/i;

/** Reads one skill folder again and again, opening only the files that changed. */
export class SkillReader {
  readonly #files = new Map<string, { stamp: string; value: unknown }>();
  #last: { stamp: string; reading: Reading } | undefined;

  /** Returns the same object for as long as nothing has changed. */
  read(found: SkillFolder, stamps: Stamps, sourceFolder?: string): Reading {
    const { path, folder, files, isTrusted } = found;
    const module = toolsModules.find((file) => files.includes(file));
    let skill: Omit<Skill, "code">;
    let problems: Problem[];
    try {
      const { manifest, problems: parseProblems } = this.#parsed(path, stamps, (bytes) =>
        parseSkill(bytes, basename(folder)),
      );
      problems = parseProblems;
      if (!manifest) return this.#remember(JSON.stringify(problems), () => ({ path, problems }));
      skill = { ...manifest, path, folder, sourceFolder, files, servers: {}, isFromTrustedPlace: isTrusted };
    } catch (error) {
      const message = messageOf(error);
      return this.#remember(message, () => ({ path, problems: [{ severity: "error", message }] }));
    }

    const readCode = <Value>(file: string, parse: (text: string) => Value): Value | undefined => {
      try {
        return this.#parsed(join(folder, file), stamps, (bytes) => parse(decodeText(bytes)));
      } catch (error) {
        skill.fault = `${file}: ${messageOf(error)}`;
        problems = [...problems, { severity: "error", message: skill.fault }];
        return undefined;
      }
    };
    for (const file of [PLUGIN_SERVERS, "mcp.json"].filter((name) => files.includes(name))) {
      const { servers = {}, warnings = [] } = readCode(file, parseServers) ?? {};
      skill.servers = { ...skill.servers, ...(file === PLUGIN_SERVERS ? startingInPlugin(servers) : servers) };
      problems = [
        ...problems,
        ...warnings.map((text): Problem => ({ severity: "warning", message: `${file}: ${text}` })),
      ];
      if (file === PLUGIN_SERVERS) skill.hasPluginServers = true;
    }
    if (files.includes(CODEX_FILE) && readCode(CODEX_FILE, isExplicitOnly)) skill.userOnly = true;
    if (module) skill.toolsModule = readCode(module, (source) => ({ path: join(folder, module), source }));

    const paths = codeFiles(skill);
    const code = { files: paths, stamp: paths.map((file) => `${file}:${stamps.of(join(folder, file))}`).join() };
    return this.#remember(
      [this.#files.get(path)?.stamp, code.stamp, skill.fault, skill.userOnly, isTrusted, ...files].join("\0"),
      () => {
        const readable = files.filter(
          (file) => file !== module && !notForModel.test(file) && !(hasOwnTools(skill) && file.startsWith("lib/")),
        );
        return { path, problems, skill: { ...skill, code, files: readable } };
      },
    );
  }

  #remember(stamp: string, read: () => Reading): Reading {
    if (this.#last?.stamp !== stamp) this.#last = { stamp, reading: read() };
    return this.#last.reading;
  }

  #parsed<Value>(path: string, stamps: Stamps, parse: (bytes: Uint8Array) => Value): Value {
    const stamp = stamps.of(path);
    const known = this.#files.get(path);
    if (known?.stamp === stamp) return known.value as Value;
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error("It is not a regular file.");
    if (stats.size > MAX_SKILL_BYTES) {
      throw new Error(`It is too large: ${stats.size} bytes, and the limit is ${MAX_SKILL_BYTES}.`);
    }
    const value = parse(readFileSync(path));
    this.#files.set(path, { stamp, value });
    return value;
  }
}

/** A plugin's servers start in its own folder, which their relative paths are written for. */
function startingInPlugin(servers: Skill["servers"]): Skill["servers"] {
  return Object.fromEntries(
    Object.entries(servers).map(([name, server]) => [
      name,
      server.command && !server.cwd ? { ...server, cwd: PLUGIN_FOLDER } : server,
    ]),
  );
}
