import { isRecord } from "../util/json.js";
import { type JsonSchema, mapSubschemas, resolveReference } from "../util/json-schema.js";

const kept = new Set(
  "type description properties required items additionalProperties enum default format minimum maximum minItems maxItems minLength maxLength".split(
    " ",
  ),
);
const knownTypes = new Set(["object", "array", "string", "number", "integer", "boolean", "null"]);
// References can multiply each other, so inlining them needs a bound.
const MAX_REFERENCES = 200;
const simplified = new WeakMap<JsonSchema, JsonSchema>();

/** The copy of a tool's schema that every provider takes. It may allow less or more: arguments meet the original. */
export function simpleSchema(root: JsonSchema): JsonSchema {
  let schema = simplified.get(root);
  if (!schema) {
    let references = 0;
    const simplify = (node: JsonSchema, open: string[]): JsonSchema => {
      const { $ref, $defs: _defs, definitions: _definitions, ...own } = node;
      if (typeof $ref !== "string") return flatten(mapSubschemas(own, (subschema) => simplify(subschema, open)));
      const target = resolveReference(root, $ref);
      const isEndless = open.includes($ref) || ++references > MAX_REFERENCES;
      return isEndless
        ? flatten({ type: target.type ?? "object", description: own.description })
        : simplify({ ...target, ...own }, [...open, $ref]);
    };
    const { description: _description, ...flat } = simplify(root, ["#"]);
    schema = { properties: {}, ...flat, type: "object" };
    simplified.set(root, schema);
  }
  return schema;
}

/** Flattens one schema whose subschemas are already flat. */
function flatten({ allOf, anyOf, oneOf, ...own }: JsonSchema): JsonSchema {
  const list = (value: unknown): JsonSchema[] => (Array.isArray(value) ? value.filter(isRecord) : []);
  const types = Array.isArray(own.type) ? own.type.map((type) => ({ type })) : [];
  if (types.length) delete own.type;
  const { alternatives, ...choice } = either([...list(anyOf), ...list(oneOf), ...types]);
  const schema = [choice, ...list(allOf), own].reduce(both);

  if ("const" in schema) schema.enum = [schema.const];
  if (Array.isArray(schema.enum)) schema.enum = schema.enum.filter((value) => value !== null);
  if (!knownTypes.has(String(schema.type))) schema.type = impliedType(schema);
  const notes = alternatives ? [`May also be: ${alternatives}.`] : [];
  // In words, because llama.cpp refuses the whole request over a pattern that is unanchored or has `\p{…}`.
  if (typeof schema.pattern === "string") notes.push(`Must match /${schema.pattern}/.`);
  if (schema.type === "array") {
    const items = either([schema.prefixItems ?? [], schema.items ?? []].flat().filter(isRecord));
    if (!items.type) notes.push("Items may be of any type.");
    schema.items = flatten({ type: "string", ...items });
  }
  if (notes.length) schema.description = [schema.description, ...notes].filter(Boolean).join(" ");
  if (isRecord(schema.properties)) {
    schema.properties = Object.fromEntries(
      Object.entries(schema.properties).map(([name, field]) => [name, isRecord(field) ? field : {}]),
    );
  }
  if (schema.required)
    schema.required = [schema.required].flat().filter((name) => Object.hasOwn(schema.properties ?? {}, String(name)));
  // llama.cpp cannot build a grammar from this.
  if (Number(schema.maxLength) >= 2000) delete schema.maxLength;
  return Object.fromEntries(
    Object.entries(schema).filter(([key, value]) => kept.has(key) && value !== undefined && value !== null),
  );
}

function impliedType({ properties, items, enum: values }: JsonSchema): string | undefined {
  if (properties || items) return properties ? "object" : "array";
  return Array.isArray(values) && values.length ? typeof values[0] : undefined;
}

function both(a: JsonSchema, b: JsonSchema): JsonSchema {
  const merged = { ...a, ...b };
  if (a.properties && b.properties) merged.properties = { ...a.properties, ...b.properties };
  if (a.required && b.required) merged.required = [...new Set([a.required, b.required].flat())];
  return merged;
}

/** One schema for a union: its members of the first type merged, and the other types named in `alternatives`. */
function either(members: JsonSchema[]): JsonSchema {
  const real = members.filter(({ type }) => type !== "null");
  const [first = {}, ...alike] = real.filter(({ type }) => type === real[0]?.type);
  const others = new Set(real.flatMap(({ type }) => (type && type !== first.type ? [type] : [])));
  const merged = alike.reduce(eitherOfOneType, first);
  return others.size ? { ...merged, alternatives: [...others].join(", ") } : merged;
}

function eitherOfOneType(a: JsonSchema, b: JsonSchema): JsonSchema {
  const merged: JsonSchema = { type: a.type, description: a.description, items: a.items };
  if (a.enum && b.enum) merged.enum = [...new Set([a.enum, b.enum].flat())];
  if (a.properties || b.properties) {
    const [left = {}, right = {}] = [a.properties, b.properties] as Record<string, JsonSchema>[];
    const field = (name: string): JsonSchema => flatten({ anyOf: [left[name], right[name]] });
    merged.properties = Object.fromEntries(Object.keys({ ...left, ...right }).map((name) => [name, field(name)]));
    merged.required = [a.required ?? []].flat().filter((name) => [b.required].flat().includes(name));
  }
  return merged;
}
