import { isRecord, jsonOrText } from "../../util/json.js";
import { type JsonSchema, resolveReference } from "../../util/json-schema.js";
import type { ToolArguments } from "../tool.js";

/**
 * Converts the values that models often write in the wrong type, where the schema leaves no doubt: JSON inside a string
 * where no string is allowed, and `null` for an optional field that does not allow it. Nothing else is changed.
 */
export function convertArguments(root: JsonSchema, args: ToolArguments): ToolArguments {
  /** The schemas that may apply at one place, with references and combinations opened. */
  const expand = (schemas: unknown[], seen = new Set<JsonSchema>()): JsonSchema[] =>
    schemas.filter(isRecord).flatMap((schema) => {
      if (seen.has(schema)) return [];
      seen.add(schema);
      const { $ref, anyOf, oneOf, allOf } = schema;
      const parts = [typeof $ref === "string" && resolveReference(root, $ref), anyOf, oneOf, allOf]
        .flat()
        .filter(isRecord);
      const isOnlyCombination = parts.length > 0 && !schema.type && !schema.properties && !schema.nullable;
      return [...(isOnlyCombination ? [] : [schema]), ...expand(parts, seen)];
    });

  const convert = (given: unknown, schemas: JsonSchema[]): unknown => {
    if (schemas.length === 0) return given;
    const value = typeof given === "string" && !allows(schemas, given) ? fromText(given, schemas) : given;
    if (Array.isArray(value))
      return value.map((item, index) => convert(item, expand(schemas.map((schema) => itemSchema(schema, index)))));
    if (!isRecord(value)) return value;
    const fields = Object.entries(value).flatMap(([name, field]) => {
      const own = expand(schemas.map((schema) => fieldSchema(schema, name)));
      const isRequired = schemas.some(({ required }) => Array.isArray(required) && required.includes(name));
      return field === null && !isRequired && !allows(own, null) ? [] : [[name, convert(field, own)]];
    });
    return Object.fromEntries(fields);
  };
  return convert(args, expand([root])) as ToolArguments;
}

function fromText(text: string, schemas: JsonSchema[]): unknown {
  // Models that think in Python write True and False.
  const value = jsonOrText(/^\s*(True|False)\s*$/.test(text) ? text.toLowerCase() : text);
  return allows(schemas, value) ? value : text;
}

/** Whether a value of this type can meet any of the schemas. */
function allows(schemas: JsonSchema[], value: unknown): boolean {
  const type = typeOf(value);
  const allowsType = (schema: JsonSchema): boolean => {
    if (value === null && schema.nullable === true) return true;
    const values = "const" in schema ? [schema.const] : schema.enum;
    const stated = schema.type ?? (Array.isArray(values) ? values.map(typeOf) : type);
    return [stated].flat().some((name) => name === type || name === "any" || (name === "integer" && type === "number"));
  };
  return schemas.length === 0 || schemas.some(allowsType);
}

function typeOf(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

function itemSchema({ prefixItems, items }: JsonSchema, index: number): unknown {
  const tuple = prefixItems ?? items;
  return (Array.isArray(tuple) ? tuple[index] : undefined) ?? items;
}

function fieldSchema({ properties, additionalProperties }: JsonSchema, name: string): unknown {
  return isRecord(properties) && Object.hasOwn(properties, name) ? properties[name] : additionalProperties;
}
