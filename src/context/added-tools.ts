import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { type BaseMessage, SystemMessage } from "@langchain/core/messages";
import type { Skill } from "../catalog/skill.js";
import { commonTools } from "../thread/binding.js";
import type { ThreadSkills } from "../thread/thread-skills.js";
import type { Binding } from "../tools/tool.js";
import { loadPlaces } from "./message-metadata.js";
import type { ModelRequest } from "./request.js";

/** OpenAI's Responses API, from GPT-5.4 on, takes new tools in the middle of a conversation. */
export function takesAddedTools(model: BaseChatModel): boolean {
  const { model: name = "", _useResponsesApi: usesResponses } = model as {
    model?: string;
    _useResponsesApi?: () => boolean;
  };
  return /^gpt-(5\.([4-9]|\d\d)|[6-9])/.test(name) && Boolean(usesResponses?.call(model));
}

/** Moves each skill's tools to where it was loaded. The request's own tool list, and so the cached prefix, then never changes. */
export function withAddedTools(
  request: ModelRequest,
  thread: ThreadSkills,
  { skills, tools, toolsBySkill }: Binding,
): ModelRequest {
  const places = loadPlaces(request.messages);
  let unplaced = request.tools;
  const takeToolsUpTo = (index: number): ModelRequest["tools"] => {
    const loaded = skills.filter((skill: Skill) => (places.get(skill.name) ?? -1) <= index);
    const ids = new Set(
      [...commonTools(thread, loaded), ...loaded.flatMap((skill) => toolsBySkill.get(skill) ?? [])].map(({ id }) => id),
    );
    const taken = unplaced.filter((tool) => ids.has(tools.get(tool.function.name)?.id ?? ""));
    unplaced = unplaced.filter((tool) => !taken.includes(tool));
    return taken;
  };
  const first = takeToolsUpTo(-1);
  const messages = request.messages.flatMap((message, index): BaseMessage[] => {
    const added = unplaced.length && request.messages[index + 1]?.type !== "tool" ? takeToolsUpTo(index) : [];
    if (added.length === 0) return [message];
    const definitions = added.map((tool) => ({ type: "function", ...tool.function, strict: false }));
    return [
      message,
      new SystemMessage({ content: [{ type: "additional_tools", role: "developer", tools: definitions }] }),
    ];
  });
  return { ...request, messages, tools: [...first, ...unplaced] };
}
