import { type Document, isAlias, isCollection, isMap, visit } from "yaml";
import { messageOf } from "../../util/errors.js";
import { isRecord } from "../../util/json.js";
import { LineError, lineAt } from "../parse/problem.js";
import { type Fields, parseYaml, repeatedKeys } from "../parse/yaml-document.js";
import { nameErrors } from "./name-rules.js";

const allowedFields = ["name", "description", "license", "allowed-tools", "metadata", "compatibility"];
const MAX_FIELD_CHARACTERS = { description: 1024, compatibility: 500 };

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
  for (const [key, limit] of Object.entries(MAX_FIELD_CHARACTERS)) {
    const value = fields[key];
    const length = typeof value === "string" ? [...value].length : 0;
    if (length > limit) errors.push(`"${key}" is ${length} characters long, and the limit is ${limit}.`);
  }
  return errors;
}

const unprintable = /[^\t\n\r\x20-\x7e\x85\xa0-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;

/** Reads the subset of YAML that the reference validator accepts (StrictYAML), and throws on the rest. */
function readStrictYaml(yaml: string): Fields {
  const document = parseYaml(yaml);
  const [fault] = faultsOf(document, yaml).sort((a, b) => a.offset - b.offset);
  if (fault) throw new LineError(lineAt(yaml, Math.min(fault.offset, yaml.length - 1)), fault.cause);
  const fields: unknown = document.toJS();
  if (!isRecord(fields)) throw new LineError(1, 'The front matter must be "key: value" lines.');
  return fields;
}

function faultsOf(document: Document, yaml: string): { offset: number; cause: string }[] {
  const [error] = document.errors;
  if (error) return [{ offset: error.pos[0], cause: `The front matter is not valid YAML: ${error.message}.` }];
  const faults = repeatedKeys(document).map(({ key, offset }) => ({ offset, cause: `"${key}" is set twice.` }));
  const control = yaml.search(unprintable);
  if (control >= 0) faults.push({ offset: control, cause: "YAML allows no control characters." });
  visit(document, {
    Node(_, node): void {
      const refuse = (what: string, offset = node.range?.[0] ?? 0): void => {
        faults.push({ offset, cause: `The specification's validator refuses ${what}.` });
      };
      if (isAlias(node) || node.anchor || node.tag) refuse("YAML anchors, aliases and tags. Write the value out");
      else if (isCollection(node) && node.flow) refuse("[…] and {…}. Write one entry a line, or quote the value");
      else if (isMap(node)) {
        const starts = node.items.flatMap(({ value }) => (isMap(value) && !value.flow ? (value.range?.[0] ?? 0) : []));
        const columns = starts.map((start) => start - yaml.lastIndexOf("\n", start));
        const odd = columns.findIndex((column) => column !== columns[0]);
        if (odd >= 0) refuse("neighbouring mappings that are indented differently", starts[odd]);
      }
    },
  });
  return faults;
}
