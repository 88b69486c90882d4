import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import type { Config } from "../config.js";
import { messageOf, SkillgateError } from "../errors.js";
import { packageRoot } from "../package-info.js";
import { nearestNames, skillKey } from "./names.js";
import { parseServers } from "./parse-servers.js";
import { parseSkill } from "./parse-skill.js";
import type { Diagnostic, Skill } from "./skill.js";

const ignore = ["**/node_modules/**"];
const toolsModules = ["tools.ts", "tools.js", "tools.mjs"];

/** The skills that can be loaded, and what is wrong with those that cannot. */
export class Catalog {
  readonly skills: readonly Skill[];
  readonly diagnostics: Diagnostic[] = [];
  readonly #byKey = new Map<string, Skill>();

  constructor({ skillFolders }: Config) {
    for (const cwd of skillFolders.length ? skillFolders : [join(packageRoot, "skills")]) {
      for (const file of globSync("**/SKILL.md", { cwd, ignore }).sort()) {
        const path = join(cwd, file);
        try {
          const skill = readSkill(path);
          this.#byKey.set(skillKey(skill.name), skill);
        } catch (error) {
          this.diagnostics.push({ path, severity: "error", message: messageOf(error) });
        }
      }
    }
    this.skills = [...this.#byKey.values()];
  }

  find(name: string): Skill | undefined {
    return this.#byKey.get(skillKey(name));
  }

  /** Like `find`, but an unknown name is an error that offers the nearest real ones. */
  get(name: string): Skill {
    const skill = this.find(name);
    if (skill) return skill;
    const nearest = nearestNames(
      name,
      this.skills.map((known) => known.name),
    );
    throw new SkillgateError(`There is no skill "${name}".${nearest.length ? ` Nearest: ${nearest.join(", ")}.` : ""}`);
  }
}

function readSkill(path: string): Skill {
  const folder = dirname(path);
  const read = (file: string): string => new TextDecoder().decode(readFileSync(join(folder, file)));
  const files = globSync("**", { cwd: folder, ignore }).sort();
  const module = toolsModules.find((file) => files.includes(file));
  return {
    ...parseSkill(read("SKILL.md")),
    path,
    folder,
    files: files.filter((file) => !["SKILL.md", "mcp.json", module].includes(file) && !file.startsWith("evals/")),
    servers: files.includes("mcp.json") ? parseServers(read("mcp.json")) : {},
    toolsModule: module ? { path: join(folder, module), source: read(module) } : undefined,
  };
}
