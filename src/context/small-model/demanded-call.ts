import { isDeepStrictEqual } from "node:util";
import { AIMessage, type BaseMessage, type ToolCall, ToolMessage } from "@langchain/core/messages";
import pMap from "p-map";
import type { Tool } from "../../tools/tool.js";
import { copyMessage } from "../../util/copy-message.js";
import { headOf } from "../../util/tokens.js";
import type { ModelRequest } from "../request.js";
import { checkSources } from "./argument-sources.js";
import type { AskModel } from "./ask.js";
import type { Focus } from "./focus.js";
import { hasFailed, type Turn } from "./turn.js";

/** With more untried tools than this, a model that repeats itself has most likely finished. */
const MAX_UNTRIED_TOOLS = 2;
const ARGUMENT_TOKENS = 200;

/** Gets the model's reply to the turn's request, after `adjust` has changed that request. */
export type RequestReply = (adjust: (request: ModelRequest) => ModelRequest) => Promise<AIMessage>;

interface Context {
  turn: Turn;
  history: BaseMessage[];
  focus: Focus;
  ask: AskModel;
  request: RequestReply;
}

/** How a request differs from the turn's plain one. */
interface Steering {
  /** Calls that did not stand, each with its error. The model sees them in this step only. */
  corrections?: BaseMessage[];
  isOffered?: (tool: string) => boolean;
  toolChoice?: ModelRequest["toolChoice"];
}

/**
 * Makes the model call a tool. Because it has no choice, its calls are checked before they stand. If none will do, the
 * model replies freely, and cannot then use a tool that changes things and whose call was just turned down.
 */
export async function demandCall(context: Context): Promise<AIMessage> {
  const { turn, focus } = context;
  const corrections: BaseMessage[] = [];
  let isOffered: Steering["isOffered"];
  while (true) {
    const reply = await steeredReply(context, { corrections, isOffered, toolChoice: "required" });
    const calls = reply.tool_calls ?? [];
    const [call] = calls;
    const tool = call && focus.tools.get(call.name);
    // A server may take no notice of the demand.
    if (!tool) return reply;

    if (isRepeat(call, turn.calls)) {
      const untried = focus.ownTools.filter((name) => !turn.calls.some((made) => made.name === name));
      if (isOffered || untried.length === 0 || untried.length > MAX_UNTRIED_TOOLS) return freeReply(context);
      isOffered = (name) => untried.includes(name);
      continue;
    }
    const withoutTool = (name: string): boolean => tool.readOnly || name !== call.name;
    if (!tool.readOnly && wouldRunAgain(calls, context)) return freeReply(context);
    if (!tool.readOnly && !(await isWanted(call, tool, context))) {
      const error = "This did not run, because the user may not want it. Answer, or ask the user whether they do.";
      return freeReply(context, { corrections: failedCall(call, error), isOffered: withoutTool });
    }

    const checked = await pMap(calls, (each) => checkSources(each, tool, context), { concurrency: 1 });
    const tool_calls = checked.flatMap((each) => (each.invented.length === 0 ? [each.call] : []));
    if (tool_calls.length > 0) return copyMessage(reply, { tool_calls });
    const mayLookUp = focus.ownTools.length > 1 && corrections.length === 0;
    const remedy = mayLookUp
      ? "Find it with another tool first."
      : "If the request needs it, ask the user for it. Otherwise answer without the tool.";
    corrections.push(...failedCall(call, `You made up the ${checked[0]?.invented.join(" and ")}. ${remedy}`));
    if (!mayLookUp) return freeReply(context, { corrections, isOffered: withoutTool });
  }
}

/** Lets the model answer or call a tool. One that only repeats a call of this turn would never stop, so it must answer. */
export async function freeReply(context: Context, steering: Steering = {}): Promise<AIMessage> {
  const reply = await steeredReply(context, steering);
  const [call] = reply.tool_calls ?? [];
  if (!call || !isRepeat(call, context.turn.calls)) return reply;
  const corrections = failedCall(call, "You have already made this call. Answer the user now.");
  return steeredReply(context, { corrections, isOffered: () => false });
}

async function steeredReply(
  { request }: Context,
  { corrections = [], isOffered, toolChoice }: Steering,
): Promise<AIMessage> {
  const reply = await request((plain) => ({
    ...plain,
    messages: [...plain.messages, ...corrections],
    tools: plain.tools.filter(({ function: { name } }) => isOffered?.(name) ?? true),
    toolChoice,
  }));
  // A call of a second tool in the same reply usually needs the first one's result, which the model has had to make up.
  const calls = reply.tool_calls ?? [];
  const tool_calls = calls.filter(
    (call, index) => call.name === calls[0]?.name && !isRepeat(call, calls.slice(0, index)),
  );
  return tool_calls.length < calls.length ? copyMessage(reply, { tool_calls }) : reply;
}

function failedCall(call: ToolCall, error: string): BaseMessage[] {
  return [
    new AIMessage({ content: "", tool_calls: [call] }),
    new ToolMessage({ tool_call_id: call.id ?? "", content: `Error: ${error}` }),
  ];
}

function isRepeat({ name, args }: ToolCall, calls: ToolCall[]): boolean {
  return calls.some((call) => call.name === name && isDeepStrictEqual(call.args, args));
}

/** Whether the tool has already worked in this turn, or the same call was made in an earlier one. */
function wouldRunAgain(calls: ToolCall[], { turn, history }: Context): boolean {
  const earlier = history.flatMap((message) => (AIMessage.isInstance(message) && message.tool_calls) || []);
  return calls.some(
    (call) => isRepeat(call, earlier) || turn.calls.some((made) => made.name === call.name && !hasFailed(made)),
  );
}

/** Whether the request calls for a tool that may change something. */
async function isWanted(call: ToolCall, tool: Tool, { turn: { request, previous }, ask }: Context): Promise<boolean> {
  // What a command does is in its arguments, not in the tool's description.
  const effect = tool.isBuiltIn ? headOf(JSON.stringify(call.args), ARGUMENT_TOKENS) : tool.description;
  const { verdict } = await ask({
    instructions:
      'You check a tool call before it runs. Reply with JSON: {"verdict": "run"} if it only looks something up, or does what the user asked for. ' +
      'Reply {"verdict": "stop"} if it changes or sends something that the user did not ask for.',
    question: `${previous?.request ? `Earlier request: ${previous.request}\n` : ""}Request: ${request}\n\nTool: ${call.name}: ${effect}`,
    fields: { verdict: { type: "string", enum: ["run", "stop"] } },
  });
  return verdict === "run";
}
