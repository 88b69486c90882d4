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
  const faults = [
    ...inexactNumbers(args, [], errors),
    ...errors.filter((error) => !summaries.has(error.keyword) && !repeatsFault(error, errors)).map(describe),
  ];
  if (valid && faults.length === 0) return;
  throw new SkillgateError(`Wrong arguments. ${[...new Set(faults)].slice(0, NAMED_FAULTS).join(" ")}`);
}

/**
 * Names the whole numbers that cannot reach the tool exactly. Our own parser keeps such a number as a string, which the
 * schema may refuse. Another's parser, such as an SDK's, has already rounded it.
 */
function inexactNumbers(value: unknown, path: string[], errors: OutputUnit[]): string[] {
  if (typeof value === "object" && value !== null)
    return Object.entries(value).flatMap(([key, inner]) => inexactNumbers(inner, [...path, key], errors));
  const isLong = (): boolean => /^-?\d{16,}$/.test(String(value)) && !Number.isSafeInteger(Number(value));
  // A round figure, such as 1e18, was written that way.
  const isRounded = typeof value === "number" && isLong() && !/0{12}$/.test(String(value));
  const isRefused =
    typeof value === "string" &&
    errors.some((error) => error.keyword === "type" && fieldOf(error) === path.join(".")) &&
    isLong();
  if (!isRounded && !isRefused) return [];
  return [
    `"${path.join(".")}": this number has too many digits to be passed exactly. It can only go as a string, if the tool takes one.`,
  ];
}

function fieldOf({ instanceLocation }: OutputUnit): string {
  return decodeURI(instanceLocation.slice(2)).replaceAll("/", ".");
}

// The validator also calls a known property "additional" when its value is wrong.
function repeatsFault(error: OutputUnit, errors: OutputUnit[]): boolean {
  const property = error.keyword === "additionalProperties" && /^Property "(.*)"/.exec(error.error)?.[1];
  return Boolean(property) && errors.some((other) => other.error === `Property "${property}" does not match schema.`);
}

function describe(fault: OutputUnit): string {
  const field = fieldOf(fault);
  const text = fault.error
    .replace(/^Instance does not have required property (".*")\./, "$1 is required.")
    .replace(/^Property (".*") does not match additional properties schema\./, "$1 is not a parameter.");
  return field ? `"${field}": ${text}` : text;
}
