import type { BaseMessage } from "@langchain/core/messages";
import { copyMessage } from "../util/copy-message.js";

/** The ways in which clients and SDKs write an attachment. */
interface Block {
  type?: string;
  text?: string;
  data?: unknown;
  base64?: string;
  image?: unknown;
  url?: string;
  image_url?: unknown;
  mimeType?: string;
  mime_type?: string;
  mediaType?: string;
  filename?: string;
  metadata?: { filename?: string; name?: string };
  source?: { data?: string; url?: string; media_type?: string };
}

const LEFT_OUT = "[An attachment is left out here, because the model's provider refused it. You cannot see it.]";

export function hasMedia({ type, content }: BaseMessage): boolean {
  return type !== "ai" && Array.isArray(content) && content.some((block) => block.type !== "text");
}

export function hasImage(message: BaseMessage): boolean {
  return hasMedia(message) && (message.content as Block[]).some((block) => portable(block).type === "image_url");
}

/** The message as plain text, with a note in place of each attachment. */
export function withoutMedia(message: BaseMessage): BaseMessage {
  if (!hasMedia(message)) return message;
  const texts = (message.content as Block[]).map(portable).map(({ type, text }) => (type === "text" ? text : LEFT_OUT));
  return copyMessage(message, { content: texts.join("\n\n"), response_metadata: {} });
}

/** The message with its attachments in the forms that LangChain converts for every provider. */
export function withPortableMedia(message: BaseMessage): BaseMessage {
  if (!hasMedia(message)) return message;
  // The metadata may say that the blocks are in LangChain's newer format, which they no longer are.
  return copyMessage(message, { content: (message.content as Block[]).map(portable), response_metadata: {} });
}

function portable(block: Block): Block & Record<string, unknown> {
  if (typeof block === "string") return { type: "text", text: block };
  const { type = "", source, metadata } = block;
  if (/^(input_text|text-plain)$/.test(type) && block.text) return { type: "text", text: block.text };
  const given =
    block.data ?? block.base64 ?? block.url ?? block.image ?? block.image_url ?? source?.data ?? source?.url;
  const value = given instanceof Uint8Array ? Buffer.from(given).toString("base64") : given;
  if (typeof value !== "string") return { ...block };
  const isUrl = /^(data|https?):/.test(value);
  const mimeType = block.mimeType ?? block.mime_type ?? block.mediaType ?? source?.media_type;
  if (type.includes("image") || mimeType?.startsWith("image/"))
    return { type: "image_url", image_url: { url: isUrl ? value : `data:${mimeType ?? "image/png"};base64,${value}` } };
  if (isUrl || !/^(file|audio)$/.test(type)) return { ...block };
  const filename = block.filename ?? metadata?.filename ?? metadata?.name ?? "attachment";
  return { type, source_type: "base64", mime_type: mimeType, data: value, metadata: { filename } };
}
