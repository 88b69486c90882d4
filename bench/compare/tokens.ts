import { getEncoding } from "js-tiktoken";
import { type ChatRequest, textOf } from "./loopback-model.js";

const encoding = getEncoding("o200k_base");
const known = new Map<string, number[]>();

function encode(text: string): number[] {
  const tokens = known.get(text) ?? encoding.encode(text, [], []);
  known.set(text, tokens);
  return tokens;
}

/** In the order that providers cache: each tool as JSON, then each message's role, text and calls. */
export function tokensOf({ tools = [], messages }: ChatRequest): number[] {
  return [
    ...tools.map((tool) => JSON.stringify(tool)),
    ...messages.map(
      (message) => `${message.role}\n${textOf(message)}${message.tool_calls ? JSON.stringify(message.tool_calls) : ""}`,
    ),
  ].flatMap(encode);
}
