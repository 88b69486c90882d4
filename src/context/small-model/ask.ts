import { AIMessage, HumanMessage, SystemMessage } from "@langchain/core/messages";
import { isRecord, jsonOrText } from "../../util/json.js";
import type { JsonSchema } from "../../util/json-schema.js";
import type { ModelAccess } from "../model-call.js";
import type { Step } from "../request.js";
import { askAside } from "../request-reply.js";

const MAX_REPLY_TOKENS = 80;

export interface Question {
  /** What stays the same from one question to the next, so that the model reads it only once. */
  instructions: string;
  /** Earlier questions with their replies, which a small model follows better than it follows instructions. */
  examples?: [question: string, reply: string][];
  question: string;
  /** The fields of the reply, all of them required. */
  fields: Record<string, JsonSchema>;
}

/** Gives the fields of the reply, or none if the model did not keep to the schema. */
export type AskModel = (question: Question) => Promise<Record<string, unknown>>;

/** A small model that loses its way in a conversation can still answer one short question, held to a JSON schema. */
export function questioner(step: Step, access: ModelAccess): AskModel {
  return async ({ instructions, examples = [], question, fields }) => {
    const schema = { type: "object", properties: fields, required: Object.keys(fields), additionalProperties: false };
    const response_format = { type: "json_schema", json_schema: { name: "reply", schema } };
    const ask = askAside(step, access, { response_format, maxTokens: MAX_REPLY_TOKENS });
    const exchanges = examples.flatMap(([asked, answered]) => [new HumanMessage(asked), new AIMessage(answered)]);
    const reply = jsonOrText(await ask([new SystemMessage(instructions), ...exchanges, new HumanMessage(question)]));
    return isRecord(reply) ? reply : {};
  };
}
