import { type MessageContent, ToolMessage } from "@langchain/core/messages";
import { isCommand } from "@langchain/langgraph";
import { SkillgateError } from "../../util/errors.js";
import type { Attachment, ToolOutput } from "../tool.js";

export function fromLangChainOutput(output: unknown): ToolOutput {
  if (isCommand(output)) {
    const { messages = [], loadedSkills } = (output.update ?? {}) as { messages?: unknown[]; loadedSkills?: string[] };
    const change = Array.isArray(loadedSkills) ? { load: loadedSkills } : loadedSkills;
    return { ...fromContent(messages.find(ToolMessage.isInstance)?.content ?? "Done."), ...change, command: output };
  }
  if (!ToolMessage.isInstance(output))
    return { text: typeof output === "string" ? output : JSON.stringify(output ?? null) };
  if (output.status === "error") throw new SkillgateError(fromContent(output.content).text);
  return { ...fromContent(output.content), artifact: output.artifact };
}

/** Splits content into text and binary parts, as providers take only text in a tool's result. */
export function fromContent(content: MessageContent): ToolOutput {
  if (typeof content === "string") return { text: content };
  const texts: string[] = [];
  const attachments: Attachment[] = [];
  for (const block of content) {
    const url = (block.image_url as { url?: string } | undefined)?.url ?? "";
    const [, mimeType = block.mimeType ?? block.mime_type, data = block.data] =
      /^data:(.+?);base64,(.*)$/s.exec(url) ?? [];
    if (typeof mimeType === "string" && typeof data === "string") attachments.push({ mimeType, data });
    else texts.push(block.type === "text" ? String(block.text) : JSON.stringify(block));
  }
  return { text: texts.join("\n"), attachments };
}
