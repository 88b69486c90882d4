import type { ChatWrapper, LlamaModel } from "node-llama-cpp";
import type { Runtime } from "./runtime.js";

/** Other ways in which models open a call. SmolLM2 writes a list. */
const CALL_OPENINGS = ["<tool_call>", "<tool_call>[", "<tool_call>[\n"].map((tag) => `${tag}{"name": "`);

/**
 * For a plain ChatML template, which says nothing of tools, the library makes up a call syntax that no model was trained
 * on, and small models then call nothing. Those trained to call tools in ChatML write `<tool_call>`, as Qwen does.
 */
export function chatFormatOf(runtime: Runtime, model: LlamaModel): ChatWrapper {
  const resolved = runtime.resolveChatWrapper(model, { customWrapperSettings: { qwen: { thoughts: "discourage" } } });
  if (!(resolved instanceof runtime.ChatMLChatWrapper)) return resolved;
  const qwen = new runtime.QwenChatWrapper();
  const { functions } = qwen.settings;
  const call = { ...functions.call, prefixAlternateMatches: CALL_OPENINGS };
  return Object.assign(qwen, { settings: { ...qwen.settings, functions: { ...functions, call } } });
}
