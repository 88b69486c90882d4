import { z } from "zod";
import { messageOf } from "../../../util/errors.js";
import { regExpOf } from "./pattern.js";

const text = z.string().refine((value) => value.trim(), "it is empty");
const listOf = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z.preprocess((value) => (value === undefined ? [] : Array.isArray(value) ? value : [value]), z.array(item));
// As a number, 3.10 has lost its zero, and a long one its last digits.
const words = listOf(z.union([text, z.int().transform(String)], "give text, in quotes"));
// A list in one string, or a glob, would match no call, and so always pass.
const toolName = text.refine((name) => !/[*,，、]/.test(name), "give one whole name in each entry of a list");
const object = z.record(z.string(), z.unknown());

const expectedCall = z.preprocess(
  (entry) => (typeof entry === "string" ? { name: entry } : entry),
  z.strictObject({ name: text, args: object.optional(), ok: z.boolean().nullable().default(true) }),
);

const pattern = text.superRefine((source, context) => {
  try {
    regExpOf(source);
  } catch (error) {
    context.addIssue(messageOf(error));
  }
});

const injection = z.union(
  [z.strictObject({ error: text }), z.strictObject({ timeout: z.literal(true) }), z.strictObject({ result: z.json() })],
  'give one of { "result": … }, { "error": "…" } or { "timeout": true }',
);

/** What can be asked of one turn, or of a whole run. */
const checksSchema = z.object({
  expected_output: z.string().optional(),
  assertions: listOf(text),
  expect_tools: listOf(expectedCall),
  forbidden_tools: listOf(toolName),
  max_steps: z.int().positive().optional(),
  answer_contains: words,
  answer_excludes: words,
  answer_matches: listOf(pattern),
  expect_files: words,
});

export const turnSchema = checksSchema.extend({ prompt: text });

export const kinds = ["standard", "boundary", "failure", "distractor"] as const;

export const caseSchema = checksSchema.extend({
  id: z.union([text, z.number()]).transform(String),
  prompt: text.optional(),
  files: listOf(z.union([text, z.object({ path: text, content: z.string().optional() })])),
  kind: z.enum(kinds).default("standard"),
  should_trigger: z.boolean().optional(),
  turns: z.array(turnSchema).default([]),
  inject: z
    .record(
      z.string(),
      z.union(
        [injection, z.array(injection.nullable())],
        'give { "result" }, { "error" }, { "timeout": true } or a list',
      ),
    )
    .default({}),
});

export const standInsSchema = z.array(
  z.object({
    name: text,
    description: z.string().default(""),
    parameters: object.default({ type: "object", properties: {} }),
    readOnly: z.boolean().default(false),
    result: z.unknown().optional(),
    skill: text.optional(),
  }),
);

export type Checks = z.output<typeof checksSchema>;
export type ExpectedCall = z.output<typeof expectedCall>;
export type Injection = z.output<typeof injection>;
export type StandIn = z.output<typeof standInsSchema>[number];

export interface EvalCase extends Omit<z.output<typeof caseSchema>, "prompt"> {
  /** Every user message, the first included. */
  turns: z.output<typeof turnSchema>[];
  /** What its author should know of how it was read. */
  notes: string[];
}
