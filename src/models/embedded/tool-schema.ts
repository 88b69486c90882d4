import type { GbnfJsonSchema } from "node-llama-cpp";
import { isRecord } from "../../util/json.js";

type JsonObject = Record<string, unknown>;

const SCALARS = ["string", "number", "integer", "boolean", "null"] as const;
const ANY_VALUE: GbnfJsonSchema = {
  oneOf: [
    { type: ["string", "number", "boolean", "null"] },
    { type: "array" },
    { type: "object", additionalProperties: true },
  ],
};

const isScalar = (value: unknown): value is string | number | boolean | null =>
  value === null || ["string", "number", "boolean"].includes(typeof value);
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const fieldsOf = (value: unknown): JsonObject => (isRecord(value) ? value : {});

function follow(reference: string, root: unknown): unknown {
  return reference
    .split("/")
    .slice(1)
    .reduce((node, key) => fieldsOf(node)[key], root);
}

/**
 * Rewrites JSON Schema in the subset that becomes a grammar. An optional property also takes null, because
 * node-llama-cpp's grammars make the model write every property. What the subset cannot say takes any value, since the
 * gate checks the arguments against the real schema.
 */
export function toGrammarSchema(schema: unknown, root: unknown = schema, followed: string[] = []): GbnfJsonSchema {
  const { description } = fieldsOf(schema);
  const shape = shapeOf(fieldsOf(schema), root, followed);
  return typeof description === "string" ? { ...shape, description } : shape;
}

function shapeOf(schema: JsonObject, root: unknown, followed: string[]): GbnfJsonSchema {
  const convert = (inner: unknown): GbnfJsonSchema => toGrammarSchema(inner, root, followed);
  const { $ref, type = schema.properties ? "object" : undefined } = schema;
  if (typeof $ref === "string") {
    return followed.includes($ref) ? ANY_VALUE : toGrammarSchema(follow($ref, root), root, [...followed, $ref]);
  }
  const values = "const" in schema ? [schema.const] : listOf(schema.enum);
  if (values.length > 0 && values.every(isScalar)) return { enum: values };
  const choices = listOf(schema.anyOf ?? schema.oneOf);
  if (choices.length > 0 && !schema.properties) return { oneOf: choices.map(convert) };
  if (listOf(type).length > 0)
    return { oneOf: listOf(type).map((one) => shapeOf({ ...schema, type: one }, root, followed)) };
  if (type === "array") return isRecord(schema.items) ? { type, items: convert(schema.items) } : { type };
  if (type === "object") {
    const isMap = Object.keys(fieldsOf(schema.properties)).length === 0 && Boolean(schema.additionalProperties);
    if (!isRecord(schema.properties) || isMap)
      return { type, additionalProperties: schema.additionalProperties !== false };
    const properties = Object.entries(schema.properties).map(([name, property]) => {
      const converted = convert(property);
      if (listOf(schema.required).includes(name)) return [name, converted];
      const { description, ...shape } = converted;
      return [name, { oneOf: [shape, { type: "null" }], ...(description && { description }) }];
    });
    return { type, properties: Object.fromEntries(properties), required: listOf(schema.required) as string[] };
  }
  const scalar = SCALARS.find((name) => name === type);
  return scalar ? { type: scalar } : ANY_VALUE;
}

/** Removes the nulls that stand for optional properties left out. */
export function withoutOmitted(value: unknown, schema: unknown, root: unknown = schema): unknown {
  const given = fieldsOf(schema);
  const own = typeof given.$ref === "string" ? fieldsOf(follow(given.$ref, root)) : given;
  const shapes = [own, ...listOf(own.anyOf ?? own.oneOf).map(fieldsOf)].map((shape) =>
    typeof shape.$ref === "string" ? fieldsOf(follow(shape.$ref, root)) : shape,
  );
  if (Array.isArray(value)) {
    return value.map((item) => withoutOmitted(item, shapes.find((shape) => shape.items)?.items, root));
  }
  if (!isRecord(value)) return value;
  const shape = shapes.find(({ properties }) => Object.keys(value).every((key) => key in fieldsOf(properties)));
  if (!shape) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([name, inner]) => inner !== null || listOf(shape.required).includes(name))
      .map(([name, inner]) => [name, withoutOmitted(inner, fieldsOf(shape.properties)[name], root)]),
  );
}
