import { type MessageContent, ToolMessage } from "@langchain/core/messages";
import { isCommand } from "@langchain/langgraph";
import { SkillgateError } from "../errors.js";
import type { ToolOutput } from "./tool.js";

/** Turns what a LangChain tool returned into text, as providers take nothing else in a tool result. */
export function fromLangChainOutput(output: unknown): ToolOutput {
  if (isCommand(output)) {
    const { messages = [] } = (output.update ?? {}) as { messages?: unknown[] };
    return { text: contentText(messages.find(ToolMessage.isInstance)?.content ?? "Done."), command: output };
  }
  if (!ToolMessage.isInstance(output)) return { text: jsonText(output) };
  if (output.status === "error") throw new SkillgateError(contentText(output.content));
  return { text: contentText(output.content), artifact: output.artifact };
}

export function contentText(content: MessageContent): string {
  if (typeof content === "string") return content;
  return content
    .map((block) => {
      if (block.type === "text") return block.text;
      return block.data ? `[${block.mimeType ?? block.type} content is not shown]` : JSON.stringify(block);
    })
    .join("\n");
}

function jsonText(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "null");
}
