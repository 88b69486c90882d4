import { unescape as decode } from "node:querystring";
import { isRecord } from "./json.js";
export type JsonSchema = Record<string, unknown>;

const knownTypes = ["string", "number", "integer", "boolean", "array", "object", "null"];
const schemaLists = ["anyOf", "oneOf", "allOf", "prefixItems", "items"];
const singleSchemas = ["items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"];
const schemaMaps = ["properties", "patternProperties", "$defs", "definitions"];

/** A copy of the schema in which each schema directly beneath it has been through `change`. */
export function mapSubschemas(schema: JsonSchema, change: (subschema: JsonSchema) => JsonSchema): JsonSchema {
  const apply = (value: unknown): unknown => (isRecord(value) ? change(value) : value);
  const entries = Object.entries(schema).map(([key, value]) => {
    if (Array.isArray(value)) return [key, schemaLists.includes(key) ? value.map(apply) : value];
    if (singleSchemas.includes(key)) return [key, apply(value)];
    if (!schemaMaps.includes(key) || !isRecord(value)) return [key, value];
    return [key, Object.fromEntries(Object.entries(value).map(([name, subschema]) => [name, apply(subschema)]))];
  });
  return Object.fromEntries(entries);
}

/** The schema that a `$ref` inside `root` points to, or an empty one. */
export function resolveReference(root: JsonSchema, reference: string): JsonSchema {
  const keys = reference
    .split("/")
    .slice(1)
    .map((key) => decode(key).replaceAll("~1", "/").replaceAll("~0", "~"));
  const target = keys.reduce<unknown>((node, key) => (node as JsonSchema | undefined)?.[key], root);
  return reference.startsWith("#") && isRecord(target) ? target : {};
}

/** A copy that validators accept: OpenAPI's `nullable` is honoured, and patterns of other regex dialects are left to the tool. */
export function checkableSchema(schema: JsonSchema): JsonSchema {
  const { nullable, $schema: _dialect, ...copy } = mapSubschemas(schema, checkableSchema);
  if (typeof copy.pattern === "string" && !compiles(copy.pattern)) delete copy.pattern;
  if (![copy.type ?? []].flat().every((type) => knownTypes.includes(String(type)))) delete copy.type;
  for (const [exclusive, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    // Draft 4 and OpenAPI 3.0 write a flag beside the bound.
    if (copy[exclusive] === true && bound in copy) copy[exclusive] = copy[bound];
    else if (typeof copy[exclusive] === "boolean") delete copy[exclusive];
  }
  if (Array.isArray(copy.items)) {
    copy.prefixItems = copy.items;
    delete copy.items;
  }
  return nullable === true ? { anyOf: [copy, { type: "null" }] } : copy;
}

function compiles(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}
