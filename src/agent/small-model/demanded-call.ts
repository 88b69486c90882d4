import { isDeepStrictEqual } from "node:util";
import { AIMessage, type BaseMessage, type ToolCall, ToolMessage } from "@langchain/core/messages";
import type { JsonSchema } from "../../json-schema.js";
import { termsOf } from "../../search/terms.js";
import { headOf } from "../../tokens.js";
import { simpleSchema } from "../../tools/simple-schema.js";
import type { Tool } from "../../tools/tool.js";
import { builtInNames } from "../../tools/tool-names.js";
import { copyMessage } from "../marks.js";
import type { ModelRequest } from "../request.js";
import type { AskModel } from "./ask.js";
import type { Focus } from "./focus.js";
import { hasFailed, type Turn } from "./turn.js";

/** With more untried tools than this, a model that repeats itself has most likely finished. */
const MAX_UNTRIED_TOOLS = 2;
const ARGUMENT_TOKENS = 200;
/** A longer value is text that the model composed, such as a query, and is not expected in the conversation. */
const MAX_VALUE_CHARACTERS = 30;
const DATE = /^\d{4}-\d\d-\d\d/;

/** Gets the model's reply to the turn's request, after `adjust` has changed that request. */
export type RequestReply = (adjust: (request: ModelRequest) => ModelRequest) => Promise<AIMessage>;

interface Context {
  turn: Turn;
  history: BaseMessage[];
  focus: Focus;
  ask: AskModel;
}

/**
 * Makes the model call a tool. Because it has no choice, its call is checked before it stands. If no call will do, the
 * model replies freely. Calls that do not stand are never run or stored.
 */
export async function demandCall(context: Context, request: RequestReply): Promise<AIMessage> {
  const { turn, focus } = context;
  const corrections: BaseMessage[] = [];
  const corrected = (given: ModelRequest): ModelRequest => ({
    ...given,
    messages: [...given.messages, ...corrections],
  });
  let allowed: string[] | undefined;
  while (true) {
    const reply = await request((given) => ({
      ...corrected(given),
      tools: given.tools.filter(({ function: { name } }) => allowed?.includes(name) ?? true),
      toolChoice: "required",
    }));
    const [call, ...others] = reply.tool_calls ?? [];
    const tool = call && focus.tools.get(call.name);
    // Some servers, such as Ollama, take no notice of the demand.
    if (!tool) return reply;

    if (isRepeat(call, turn.calls)) {
      const untried = focus.ownTools.filter((name) => !turn.calls.some((made) => made.name === name));
      if (allowed || untried.length === 0 || untried.length > MAX_UNTRIED_TOOLS) break;
      allowed = untried;
      continue;
    }
    if (!tool.readOnly && !(await isWanted(call, tool, context))) break;
    const invented = await inventedArguments(call, tool, context);
    if (invented.length === 0) {
      const tool_calls = [
        call,
        ...others.filter((other) => unsourcedArguments(other, tool, context.history).length === 0),
      ];
      return copyMessage(reply, { tool_calls });
    }

    const mayLookUp = focus.ownTools.length > 1 && corrections.length === 0;
    const remedy = mayLookUp ? "Find it with another tool first." : "Ask the user for it.";
    const content = `Error: You made up the ${invented.join(" and ")}. ${remedy}`;
    corrections.push(
      new AIMessage({ content: "", tool_calls: [call] }),
      new ToolMessage({ tool_call_id: call.id ?? "", content }),
    );
    if (!mayLookUp) break;
  }
  return request(corrected);
}

/** A call of a second tool in the same reply usually needs the first one's result, which the model has had to make up. */
export function firstCallsOnly(reply: AIMessage): AIMessage {
  const calls = reply.tool_calls ?? [];
  const end = calls.findIndex(({ name }) => name !== calls[0]?.name);
  return end < 0 ? reply : copyMessage(reply, { tool_calls: calls.slice(0, end) });
}

function isRepeat({ name, args }: ToolCall, calls: ToolCall[]): boolean {
  return calls.some((call) => call.name === name && isDeepStrictEqual(call.args, args));
}

/** A tool that may change something is demanded at most once in a turn, and only for a request that calls for it. */
async function isWanted(
  call: ToolCall,
  tool: Tool,
  { turn: { request, previous, calls }, ask }: Context,
): Promise<boolean> {
  if (calls.some((earlier) => earlier.name === call.name && !hasFailed(earlier))) return false;
  // What a command does is in its arguments, not in the tool's description.
  const effect = builtInNames.includes(tool.id) ? headOf(JSON.stringify(call.args), ARGUMENT_TOKENS) : tool.description;
  const { verdict } = await ask({
    instructions:
      'You check a tool call before it runs. Reply with JSON: {"verdict": "run"} if it only looks something up, or does what the user asked for. ' +
      'Reply {"verdict": "stop"} if it changes or sends something that the user did not ask for.',
    question: `${previous ? `Earlier request: ${previous.request}\n` : ""}Request: ${request}\n\nTool: ${call.name}: ${effect}`,
    fields: { verdict: { type: "string", enum: ["run", "stop"] } },
  });
  return verdict === "run";
}

/** The names of the call's required arguments, if the model has made all of them up. */
async function inventedArguments(call: ToolCall, tool: Tool, { turn, history, ask }: Context): Promise<string[]> {
  const names = unsourcedArguments(call, tool, history);
  // A value may still be a translation of what the user wrote, or its code.
  for (const name of names) {
    const { mentioned } = await ask({
      instructions:
        'You check whether a message gives a piece of information. Reply with JSON: {"mentioned": true} or {"mentioned": false}',
      question: `Message: ${turn.request}\n\nDoes the message mention the ${name} "${call.args[name]}", in any language or form?`,
      fields: { mentioned: { type: "boolean" } },
    });
    if (mentioned !== false) return [];
  }
  return names;
}

/** The names of the call's required arguments, if not one of them has a word in common with the conversation. */
function unsourcedArguments({ args }: ToolCall, tool: Tool, history: BaseMessage[]): string[] {
  if (builtInNames.includes(tool.id)) return [];
  const { properties, required = [] } = simpleSchema(tool.parameters) as {
    properties: Record<string, JsonSchema>;
    required?: string[];
  };
  const known = new Set(history.flatMap((message) => termsOf(message.text)));
  const hasSource = (name: string): boolean => {
    const text = String(args[name]);
    const isPlain = ["string", "number"].includes(typeof args[name]) && !properties[name]?.enum;
    return (
      !isPlain || text.length > MAX_VALUE_CHARACTERS || DATE.test(text) || termsOf(text).some((term) => known.has(term))
    );
  };
  return required.some(hasSource) ? [] : required;
}
