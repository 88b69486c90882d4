import { isRecord } from "../../util/json.js";
import type { Warn } from "./problem.js";
import { type Fields, parseYaml } from "./yaml-document.js";

// Other agents keep their settings under their own name in `metadata`.
const agentName = /^(skillgate|hermes|gaia|\w*claw\w*|\w+bot)$/i;
const emptyValue = /^(|~|null)$/;

/** `when_to_use`, `when-to-use` and `whenToUse` are one field. */
function fieldKey(key: string): string {
  return key.toLowerCase().replace(/[-_.]/g, "");
}

/** A mapping, also when it is written as a string of JSON. */
export function asFields(value: unknown): Fields | undefined {
  if (isRecord(value)) return value;
  if (typeof value !== "string" || !value.trimStart().startsWith("{") || /[:,[]\s*\*/.test(value)) return undefined;
  const document = parseYaml(value);
  return document.errors.length ? undefined : asFields(document.toJS());
}

/** Finds a field wherever it was put: at the top, under `metadata`, or under an agent's name there. */
export class FieldReader {
  readonly metadata: Fields;
  readonly #values = new Map<string, unknown[]>();

  constructor(
    top: Fields,
    readonly warn: Warn,
  ) {
    this.#add(top);
    this.metadata = this.#mapping("metadata", this.all("metadata")[0]);
    this.#add(this.metadata);
    for (const [key, value] of Object.entries(this.metadata)) {
      if (agentName.test(key) && (isRecord(value) || /^\s*\{/.test(String(value))))
        this.#add(this.#mapping(key, value));
    }
    for (const requires of this.all("requires")) this.#add(asFields(requires) ?? {}, "requires");
    // Under `metadata`, any key may hold free text.
    if (typeof top.requires === "string" && top.requires && !asFields(top.requires)) {
      this.drop("requires", "a mapping of tools, mcp, bins, env and skills");
    }
  }

  /** Every value of the field, outermost first. `requires.bins` also finds `requires-bins`. */
  all(field: string): unknown[] {
    return this.#values.get(fieldKey(field)) ?? [];
  }

  text(field: string, [value]: unknown[] = this.all(field)): string | undefined {
    if (value === undefined || typeof value === "string") return value?.trim();
    if (Array.isArray(value) && value.every((item) => typeof item === "string")) return value.join("; ") || undefined;
    return this.drop(field, "text");
  }

  flag(field: string): boolean | undefined {
    const [value] = this.all(field);
    if (value === undefined) return undefined;
    if (typeof value === "string" && /^(true|yes|on|1)$/i.test(value.trim())) return true;
    if (typeof value === "string" && /^(false|no|off|0)$/i.test(value.trim())) return false;
    return this.drop(field, "true or false");
  }

  /** The union of the field's values. `split` splits a string; the items of a list stay whole. */
  list(field: string, split: (text: string) => string[]): string[] {
    const items = this.all(field).flatMap((value): unknown[] => {
      if (typeof value === "string") return split(withoutBrackets(value));
      return Array.isArray(value) ? value : [value];
    });
    const names = items.map((item) => (isRecord(item) ? item.name : item)).filter((item) => typeof item === "string");
    if (names.length < items.length) this.drop(field, "a list of names");
    return [...new Set(names.map((name) => name.trim()).filter(Boolean))];
  }

  drop(field: string, expected: string): undefined {
    this.warn(`"${field}" must be ${expected}. Any other value is ignored.`);
  }

  #mapping(field: string, value: unknown): Fields {
    return value === undefined ? {} : (asFields(value) ?? this.drop(field, "a mapping") ?? {});
  }

  #add(fields: Fields, prefix = ""): void {
    for (const [name, value] of Object.entries(fields)) {
      if (value === null || (typeof value === "string" && emptyValue.test(value.trim()))) continue;
      const key = prefix + fieldKey(name);
      this.#values.set(key, [...(this.#values.get(key) ?? []), value]);
    }
  }
}

/** A list that was quoted whole, as in `tags: '["a", "b"]'`, without its brackets and quotes. */
export function withoutBrackets(text: string): string {
  return /^\[.*\]$/s.test(text.trim()) ? text.trim().slice(1, -1).replace(/["']/g, "") : text;
}
