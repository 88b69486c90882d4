import { type OutputUnit, Validator } from "@cfworker/json-schema";
import { SkillgateError } from "../../util/errors.js";
import { checkableSchema, type JsonSchema } from "../../util/json-schema.js";
import type { Tool } from "../tool.js";

const validators = new WeakMap<JsonSchema, Validator>();
// These only announce that something beneath them is wrong.
const summaries = new Set(["properties", "items", "prefixItems", "allOf", "$ref", "false"]);
const NAMED_FAULTS = 20;

/** Throws an error that names each bad field. */
export function checkArguments({ parameters }: Tool, args: unknown): void {
  let validator = validators.get(parameters);
  if (!validator) {
    validator = new Validator(checkableSchema(parameters), "2020-12", false);
    validators.set(parameters, validator);
  }
  const { valid, errors } = validator.validate(args);
  if (valid) return;
  const faults = errors.filter((error) => !summaries.has(error.keyword) && !repeatsFault(error, errors)).map(describe);
  throw new SkillgateError(`Wrong arguments. ${[...new Set(faults)].slice(0, NAMED_FAULTS).join(" ")}`);
}

// The validator also calls a known property "additional" when its value is wrong.
function repeatsFault(error: OutputUnit, errors: OutputUnit[]): boolean {
  const property = error.keyword === "additionalProperties" && /^Property "(.*)"/.exec(error.error)?.[1];
  return Boolean(property) && errors.some((other) => other.error === `Property "${property}" does not match schema.`);
}

function describe({ instanceLocation, error }: OutputUnit): string {
  const field = decodeURI(instanceLocation.slice(2)).replaceAll("/", ".");
  const text = error
    .replace(/^Instance does not have required property (".*")\./, "$1 is required.")
    .replace(/^Property (".*") does not match additional properties schema\./, "$1 is not a parameter.");
  return field ? `"${field}": ${text}` : text;
}
