import type { ToolDefinition } from "@langchain/core/language_models/base";
import type { GbnfJsonSchema } from "node-llama-cpp";
import { CALL } from "./chat-template.js";
import { toGrammarSchema } from "./tool-schema.js";

export const MAX_PARALLEL_CALLS = 8;

const JSON_RULES = String.raw`
value ::= string | number | boolean | null | array | object
string ::= "\"" ([^"\\\x00-\x1F] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,19})
number ::= integer ("." [0-9]{1,20})? ([eE] [-+]? [0-9]{1,3})?
boolean ::= "true" | "false"
null ::= "null"
comma ::= "," " "?
colon ::= ":" " "?
array ::= "[" (value (comma value)*)? "]"
object ::= "{" (string colon value (comma string colon value)*)? "}"`;

/** The fields of every kind of schema that `toGrammarSchema` gives. */
interface Shape {
  type?: string | readonly string[];
  enum?: readonly unknown[];
  oneOf?: readonly Shape[];
  items?: Shape;
  properties?: Record<string, Shape>;
  required?: readonly string[];
}

/** A llama.cpp grammar (GBNF) for JSON of this schema. */
export function jsonGrammar(schema: unknown): string {
  const rules = new Rules();
  return rules.withRoot(rules.json(toGrammarSchema(schema)));
}

/** A grammar for one or more calls of these tools, which begins after the first call's `CALL.beforeName`. */
export function callsGrammar(tools: ToolDefinition[]): string {
  const rules = new Rules();
  const calls = tools.map(({ function: { name, parameters = { type: "object", properties: {} } } }) =>
    [literal(name + CALL.beforeArguments), rules.json(toGrammarSchema(parameters)), literal(CALL.end)].join(" "),
  );
  const call = rules.add(calls.join(" | "));
  return rules.withRoot(`${call} (${literal(`\n${CALL.beforeName}`)} ${call}){0,${MAX_PARALLEL_CALLS - 1}}`);
}

/** node-llama-cpp's own grammars make the model write every property, and a small model then makes up the optional ones. */
class Rules {
  readonly #bodies: string[] = [];

  add(body: string): string {
    return `rule-${this.#bodies.push(body) - 1}`;
  }

  withRoot(root: string): string {
    return [`root ::= ${root}`, ...this.#bodies.map((body, index) => `rule-${index} ::= ${body}`), JSON_RULES, ""].join(
      "\n",
    );
  }

  json(schema: GbnfJsonSchema | Shape): string {
    const { type = "value", enum: values, oneOf, items, properties, required = [] } = schema as Shape;
    if (values) return this.add(values.map((value) => literal(JSON.stringify(value))).join(" | "));
    if (oneOf) return this.add(oneOf.map((choice) => this.json(choice)).join(" | "));
    if (properties) return this.#object(properties, required);
    if (!items) return this.add([type].flat().join(" | "));
    const item = this.json(items);
    return this.add(`"[" (${item} (comma ${item})*)? "]"`);
  }

  /** The properties come in the schema's order, and the optional ones may be left out. */
  #object(properties: Record<string, Shape>, required: readonly string[]): string {
    // Built from the last property back: `first` is for when nothing has been written yet, and `later` needs a comma.
    let [first, later] = ['""', '""'];
    for (const [name, schema] of Object.entries(properties).reverse()) {
      const pair = this.add(`${literal(JSON.stringify(name))} colon ${this.json(schema)}`);
      const isRequired = required.includes(name);
      first = this.add(isRequired ? `${pair} ${later}` : `${pair} ${later} | ${first}`);
      later = this.add(isRequired ? `comma ${pair} ${later}` : `(comma ${pair})? ${later}`);
    }
    return this.add(`"{" ${first} "}"`);
  }
}

/** JSON's escapes for quotes, backslashes and line breaks are GBNF's too. */
function literal(text: string): string {
  return JSON.stringify(text);
}
