import { messageOf } from "../../util/errors.js";
import type { Fields } from "../parse/yaml-document.js";
import { nameErrors } from "./name-rules.js";
import { readStrictYaml } from "./strict-yaml.js";

const allowedFields = ["name", "description", "license", "allowed-tools", "metadata", "compatibility"];
const LONGEST = { description: 1024, compatibility: 500 };

/** What the specification's reference validator, skills-ref, calls an error. `source` keeps its BOM. */
export function specificationErrors(source: string, folderName: string): string[] {
  if (source.startsWith("\ufeff")) return ["line 1: The file starts with a BOM. Save it as UTF-8 without one."];
  if (!source.startsWith("---")) return ["line 1: The file must start with ---, which opens the front matter."];
  // The reference ends the front matter at the next ---, even in the middle of a line.
  const [, yaml = "", after] = source.replace(/\r\n?/g, "\n").split("---", 3);
  const hint = /\n *$/.test(yaml) ? "" : " The specification's validator ends the front matter at any ---.";
  if (after === undefined) return ["line 1: The front matter is never closed by a --- line."];
  try {
    return fieldErrors(readStrictYaml(yaml), folderName).map((message) => message + hint);
  } catch (error) {
    return [messageOf(error) + hint];
  }
}

function fieldErrors(fields: Fields, folderName: string): string[] {
  const errors: string[] = [];
  const extra = Object.keys(fields).filter((key) => !allowedFields.includes(key));
  if (extra.length) errors.push(`Fields outside the specification: ${extra.join(", ")}. Move them under "metadata".`);
  for (const key of ["name", "description"]) {
    const value = fields[key];
    if (typeof value !== "string" || !value.trim()) errors.push(`"${key}" is required, and must be text.`);
  }
  const { name, compatibility } = fields;
  if (typeof name === "string" && name.trim()) {
    errors.push(...nameErrors(name));
    if (name.trim().normalize("NFKC") !== folderName.normalize("NFKC")) {
      errors.push(`The name "${name}" must match its folder, "${folderName}".`);
    }
  }
  if (compatibility && typeof compatibility !== "string") errors.push('"compatibility" must be text.');
  for (const [key, limit] of Object.entries(LONGEST)) {
    const value = fields[key];
    const length = typeof value === "string" ? [...value].length : 0;
    if (length > limit) errors.push(`"${key}" is ${length} characters long, and the limit is ${limit}.`);
  }
  return errors;
}
