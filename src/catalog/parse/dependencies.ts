import validRange from "semver/ranges/valid.js";
import type { SkillDependency } from "../skill.js";
import { asFields, type FieldReader, withoutBrackets } from "./field-reader.js";

/** A dependency as it was written, before its range is checked. */
type Requirement = { name: string; range: string };

const MAX_CLAUSES = 8;

export function readDependencies(fields: FieldReader): SkillDependency[] {
  const byName = new Map<string, SkillDependency>();
  const add = (field: string, values: unknown[], optional: boolean): void => {
    for (const { name, range: written } of values.flatMap((value) => parseValue(value, field, fields))) {
      const range = written ? toSemver(written) : undefined;
      if (written && !range) fields.warn(`"${written}" is not a version range, so any version of "${name}" will do.`);
      const earlier = byName.get(name);
      const kept = earlier?.range ?? range;
      byName.set(name, { name, ...(kept && { range: kept }), optional: earlier?.optional ?? optional });
    }
  };
  add("requires.skills", fields.all("requires.skills"), false);
  add("dependencies", fields.all("dependencies"), true);
  // A bare list under `requires` does not say what its entries are, so those that are skills count.
  add("requires", fields.all("requires").filter(Array.isArray), true);
  return [...byName.values()];
}

/** Reads `a>=1 b`, `[a>=1, b]`, `{ a: ">=1" }`, `[{ name: a, version: ">=1" }]` and `{ skills: [a], pip: [b] }`. */
function parseValue(value: unknown, field: string, fields: FieldReader): Requirement[] {
  // YAML splits `[a>=1,<2]` at the comma, so the second half is put back.
  const items: unknown[] = [];
  for (const item of [value].flat()) {
    const continues = typeof item === "string" && /^[<>=~!]/.test(item) && typeof items.at(-1) === "string";
    items.push(continues ? `${items.pop()},${item}` : item);
  }
  return items.flatMap((item): Requirement[] => {
    const mapping = asFields(item);
    if (!mapping) {
      if (typeof item === "string") return parseText(withoutBrackets(item), Array.isArray(value));
      return fields.drop(field, "a list of names") ?? [];
    }
    if (typeof mapping.name === "string") {
      return [{ name: mapping.name, range: typeof mapping.version === "string" ? mapping.version : "" }];
    }
    return Object.entries(mapping).flatMap(([name, range]): Requirement[] => {
      if (name === "skills") {
        return [range].flat().flatMap((each) => (typeof each === "string" ? parseText(each, false) : []));
      }
      return typeof range === "string" ? [{ name, range }] : [];
    });
  });
}

/** A word that starts like a version belongs to the name before it. In a list item, a name may have spaces. */
function parseText(text: string, isItem: boolean): Requirement[] {
  const found: Requirement[] = [];
  // Notes in brackets, pip's extras and its markers say nothing about which skill is meant.
  const bare = text.replace(/\((?![<>=~^!\d])[^()]*\)|\[[^[\]]*\]|; *(python|sys|os|platform)_.*/g, "");
  for (const word of bare.match(/[^\s,，、;()]+/g) ?? []) {
    const last = found.at(-1);
    const followsOperator = /[<>=~^@|]$/.test(last?.range ?? "");
    if (last && (followsOperator || /^([<>=~^!|]|@$|v?\d+\.[\d.x*]+\+?$)/.test(word))) last.range += ` ${word}`;
    else {
      const [, name = word, range = ""] = /^(@?[^<>=~^!@]+)(.*)$/.exec(word) ?? [];
      if (last && isItem && !last.range && !/[,，、;]/.test(bare))
        Object.assign(last, { name: `${last.name} ${name}`, range });
      else found.push({ name, range });
    }
  }
  return found.map(({ name, range }) => ({ name, range: range.trim().replace(/^@ ?/, "") }));
}

/** Turns pip's ranges into semver's, and leaves semver's own as they are. */
function toSemver(written: string): string | undefined {
  if (written === "latest") return "*";
  const clauses = written.replace(/([<>=~^]) +/g, "$1").match(/[^\s,]+/g) ?? [];
  if (clauses.length > MAX_CLAUSES) return undefined;
  // `!=` has no semver form but "below or above", so the alternatives are multiplied out.
  const range = clauses
    .map(alternativesOf)
    .reduce((all, next) => all.flatMap((left) => next.map((right) => `${left} ${right}`.trim())), [""])
    .join(" || ");
  return validRange(range) ? range : undefined;
}

function alternativesOf(clause: string): string[] {
  const [, operator, version = "", wildcard] = /^(===?|~=|!=|>|<=)v?(\d+(?:\.\d+){0,2})(\.\*)?$/.exec(clause) ?? [];
  if (!operator) return [clause.replace(/^===?/, "").replace(/^([\d.]+)\+$/, ">=$1")];
  const parts = version.split(".");
  // To pip, 1.2 is 1.2.0. To semver, it is all of 1.2.x.
  const exact = wildcard ? `${version}.x` : [...parts, "0", "0"].slice(0, 3).join(".");
  if (operator === "~=") return [parts.length === 3 ? `~${version}` : `>=${exact} <${Number(parts[0]) + 1}.0.0`];
  if (operator === "!=") return [`<${exact}`, `>${exact}`];
  return [operator.startsWith("==") ? exact : operator + exact];
}
