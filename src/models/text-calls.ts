// A server that has no parser for its model's call syntax, or whose parser fails, passes the call on as text.

import { isRecord, jsonOrText } from "../util/json.js";
import type { RawCall } from "./wire-format.js";

/** The strings with which such a call can begin. */
export const CALL_OPENINGS = [
  "<tool_call>",
  "<function=",
  "<function_calls>",
  "<minimax:tool_call>",
  "<｜DSML｜",
  "<|tool_calls_section_begin|>",
  "<｜tool▁calls▁begin｜>",
  "<|python_tag|>",
  "[TOOL_CALLS]",
];

/** A call that is a bare JSON object counts only at the very start of a reply. */
export const BARE_OPENING = '{"name":';

const wrappers =
  /<\/?(minimax:|｜DSML｜)?(tool|function)_calls?>|<\|tool_calls_section_(begin|end)\|>|<｜tool▁calls▁(begin|end)｜>|<\|python_tag\|>|\[TOOL_CALLS\]/
    .source;

/** Each pattern matches one call at the start of the text. Its groups are the name, where that stands apart, and the body. */
const syntaxes = [
  // Qwen3-Coder and Llama.
  /^<function=(?<name>[^>\s]+)>(?<body>.*?)(<\/function>|$)/s,
  // Claude, MiniMax and DeepSeek.
  /^<(｜DSML｜)?invoke name="(?<name>[^"]+)">(?<body>.*?)(<\/(｜DSML｜)?invoke>|$)/s,
  // Kimi.
  /^<\|tool_call_begin\|>\s*(functions\.)?(?<name>[\w-]+)(:\d+)?\s*<\|tool_call_argument_begin\|>(?<body>.*?)(<\|tool_call_end\|>|$)/s,
  // DeepSeek V3 and R1, and then V3.1.
  /^<｜tool▁call▁begin｜>function<｜tool▁sep｜>(?<name>[\w-]+)\s*```json(?<body>.*?)(```\s*<｜tool▁call▁end｜>|$)/s,
  /^<｜tool▁call▁begin｜>(?<name>[\w-]+)<｜tool▁sep｜>(?<body>.*?)(<｜tool▁call▁end｜>|$)/s,
  // Mistral.
  /^(?<name>[\w-]+)(\[ARGS\])?(?<body>\{.*?)(?=\[TOOL_CALLS\]|$)/s,
  // GLM.
  /^(?<name>[\w-]+)(?<body>\s*(<arg_key>.*?)?)(<\/tool_call>|$)/s,
  // Hermes, Qwen and older Mistral models write the name inside the JSON.
  /^(?<body>[{[].*?)(<\/tool_call>|(?=<tool_call>)|$)/s,
];

const parameters = [
  /<parameter=(?<key>[^>]+)>\n?(?<value>.*?)\n?<\/parameter>/gs,
  /<(｜DSML｜)?parameter name="(?<key>[^"]+)"[^>]*>(?<value>.*?)<\/(｜DSML｜)?parameter>/gs,
  /<arg_key>(?<key>[^<]+)<\/arg_key>\s*<arg_value>(?<value>.*?)<\/arg_value>/gs,
];

/**
 * Splits off the calls with which a text ends. They must begin a line outside a code block, name bound tools and have
 * nothing after them, so an answer that only shows such markup stays an answer.
 */
export function splitTextCalls(text: string, toolNames: string[]): { text: string; calls: RawCall[] } {
  const starts = CALL_OPENINGS.map((opening) => text.indexOf(opening)).filter((index) => index >= 0);
  const isBare = /^\s*\{\s*"name"\s*:\s*"[^"]+"\s*,\s*"(arguments|parameters)"/.test(text);
  if (!isBare && starts.length === 0) return { text, calls: [] };
  const before = text.slice(0, isBare ? 0 : Math.min(...starts));
  const calls = /(^|\n)[ \t]*$/.test(before) && !isInCodeBlock(before) ? parseCalls(text.slice(before.length)) : [];
  const areBound = calls.length > 0 && calls.every(({ name }) => toolNames.includes(name));
  return areBound ? { text: before.trimEnd(), calls } : { text, calls: [] };
}

export function isInCodeBlock(before: string): boolean {
  return before.split("```").length % 2 === 0;
}

function parseCalls(markup: string): RawCall[] {
  const calls: RawCall[] = [];
  const skipWrappers = (text: string): string => text.replace(new RegExp(`^(\\s|${wrappers})*`), "");
  for (let rest = skipWrappers(markup); rest; ) {
    const match = syntaxes.map((syntax) => syntax.exec(rest)).find(Boolean);
    if (!match) return [];
    const { name, body = "" } = match.groups ?? {};
    calls.push(...(name ? [{ name, arguments: argumentsIn(body) }] : jsonCalls(body)));
    rest = skipWrappers(rest.slice(match[0].length));
  }
  return calls;
}

/** Tagged values are all strings; the tool's schema converts them later. Any other body is passed on as JSON. */
function argumentsIn(body: string): string {
  const pattern = parameters.find((candidate) => body.replace(candidate, "").trim() === "");
  if (!pattern) return body;
  return JSON.stringify(
    Object.fromEntries([...body.matchAll(pattern)].map(({ groups }) => [groups?.key, groups?.value])),
  );
}

function jsonCalls(body: string): RawCall[] {
  return [jsonOrText(body)].flat().map((call) => {
    // Broken JSON still makes a call, so that the model is told and can write it again.
    if (!isRecord(call)) return { name: /"name"\s*:\s*"([^"]+)"/.exec(body)?.[1] ?? "", arguments: body };
    return { name: String(call.name), arguments: JSON.stringify(call.arguments ?? call.parameters ?? {}) };
  });
}
