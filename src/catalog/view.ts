import { basename, dirname, relative, sep } from "node:path";
import picomatch from "picomatch";
import { SkillgateError } from "../util/errors.js";
import { loadOrder } from "./dependencies.js";
import { nearestNames, skillKey } from "./names.js";
import { aliasesOf } from "./plugins.js";
import type { Skill } from "./skill.js";

const MAX_CACHED_VIEWS = 256;

/** A fixed set of skills: the whole catalog at one moment, or the part of it that one user may use. */
export class CatalogView {
  readonly #byKey: Map<string, Skill>;
  readonly #byPluginName = new Map<string, Skill>();
  readonly #agents = new Map<string, Skill>();
  #otherSpellings: Map<string, Skill | undefined> | undefined;
  #byFolder: Map<string, Skill> | undefined;
  readonly #derivedViews = new Map<string, CatalogView>();

  /** @param skills Sorted by name. */
  constructor(readonly skills: readonly Skill[]) {
    this.#byKey = new Map(skills.map((skill) => [skillKey(skill.name), skill]));
    for (const skill of skills) {
      const qualified = (name: string): string => skillKey(`${skill.metadata.plugin}:${name}`);
      for (const alias of aliasesOf(skill)) this.#byPluginName.set(qualified(alias), skill);
      for (const type of aliasesOf(skill, "subagent-types")) this.#agents.set(qualified(type), skill);
    }
  }

  /** A plugin's agent, by `plugin:name`, or by its name alone in the first of these plugins that has one. */
  findAgent(name: string, plugins: string[]): Skill | undefined {
    const spellings = name.includes(":") ? [name] : plugins.map((plugin) => `${plugin}:${name}`);
    return spellings.map((spelling) => this.#agents.get(skillKey(spelling))).find(Boolean);
  }

  find(name: string): Skill | undefined {
    return this.#byKey.get(skillKey(name)) ?? this.#byPluginName.get(skillKey(name));
  }

  /** Like `find`, but also takes a name as other agents spell it: `plugin:skill`, `$skill`, `/skill` or its folder. */
  resolve(spelling: string): Skill | undefined {
    const name = spelling.trim().replace(/^[$/@]|\/(SKILL\.md)?$/gi, "");
    const last = name.split(/[:/]/).at(-1) ?? "";
    this.#otherSpellings ??= otherSpellings(this.skills);
    return this.find(spelling) ?? this.find(name) ?? this.find(last) ?? this.#otherSpellings.get(skillKey(last));
  }

  /** The innermost skill that holds this full path, and the path inside it. */
  fileAt(path: string): { skill: Skill; file: string } | undefined {
    this.#byFolder ??= new Map(this.skills.map((skill) => [skill.folder, skill]));
    for (let folder = path; folder !== dirname(folder); folder = dirname(folder)) {
      const skill = this.#byFolder.get(folder);
      if (skill) return { skill, file: relative(folder, path).replaceAll(sep, "/") };
    }
    return undefined;
  }

  /** Like `resolve`, but an unknown name is an error that offers the nearest ones that the model may load. */
  get(name: string): Skill {
    const skill = this.resolve(name);
    if (skill) return skill;
    const nearest = nearestNames(
      name,
      this.skills.flatMap((known) => (known.userOnly ? [] : [known.name])),
    );
    throw new SkillgateError(`There is no skill "${name}".${nearest.length ? ` Nearest: ${nearest.join(", ")}.` : ""}`);
  }

  /** Lists the skill's dependencies and then the skill. Throws if one is missing, too old or part of a cycle. */
  loadOrder(skill: Skill): Skill[] {
    return loadOrder(skill, (name) => this.find(name));
  }

  /** The same skills, with `versions` in place of `replaced`. */
  replacing(replaced: Skill[], versions: Skill[]): CatalogView {
    if (versions.length === 0) return this;
    const key = versions.map(({ path }) => `\0${path}`).join();
    const known = this.#derivedViews.get(key);
    if (known && versions.every((skill) => known.find(skill.name) === skill)) return known;
    // Each combination of versions has its own view, so the cache needs a limit.
    if (this.#derivedViews.size >= MAX_CACHED_VIEWS) this.#derivedViews.clear();
    const byKey = new Map(this.#byKey);
    for (const { name } of replaced) byKey.delete(skillKey(name));
    for (const skill of versions) byKey.set(skillKey(skill.name), skill);
    const view = new CatalogView([...byKey].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, skill]) => skill));
    this.#derivedViews.set(key, view);
    return view;
  }

  /** The skills whose names match one of these names or globs. */
  only(patterns: string[]): CatalogView {
    const key = patterns.join("\n");
    if (!this.#derivedViews.has(key)) {
      const isMatch = picomatch(
        patterns.map((pattern) => pattern.split("*").map(skillKey).join("*")),
        { nonegate: true, dot: true },
      );
      this.#derivedViews.set(key, new CatalogView(this.skills.filter(({ name }) => isMatch(skillKey(name)))));
    }
    return this.#derivedViews.get(key) as CatalogView;
  }
}

/** Each skill by its folder's name, and by its own without a prefix. A spelling that fits two skills means neither. */
function otherSpellings(skills: readonly Skill[]): Map<string, Skill | undefined> {
  const bySpelling = new Map<string, Skill | undefined>();
  for (const skill of skills) {
    const keys = new Set(
      [skill.sourceFolder || basename(skill.folder), skill.name.replace(/^.*:/, ""), ...aliasesOf(skill)].map(skillKey),
    );
    for (const key of keys) bySpelling.set(key, bySpelling.has(key) ? undefined : skill);
  }
  return bySpelling;
}
