import { AIMessage, type BaseMessage, type MessageContent, ToolMessage } from "@langchain/core/messages";
import type { ReplyNotes } from "../models/read-reply.js";
import type { FinishedCall } from "../thread/calls.js";
import type { Activity } from "../thread/state.js";
import type { ToolCall } from "../tools/tool.js";
import { copyMessage } from "../util/copy-message.js";

/** Stands for all messages before the one with this id. */
export interface Summary {
  before: string;
  text: string;
}

/** The skills offered with a user's message, by name. It is kept on the reply, as a summary is. */
export interface Shortlist {
  described: string[];
  named: string[];
}

/**
 * What history records about a message, in its `additional_kwargs.skillgate`. Each field is a fact about the past, kept
 * in place of text that would go stale.
 */
export interface MessageMetadata extends ResultMetadata, ReplyMetadata {
  /** The skills that were loaded here. Each request shows their current instructions at this place. */
  loaded?: string[];
  /** What the model was told here, such as that a skill has gone. */
  notes?: string[];
}

/** Recorded on a tool's result. */
interface ResultMetadata {
  /** The tools that a composite tool called with success. */
  ran?: string[];
  /** The result is a saved one, so the tool has not succeeded. */
  isStale?: boolean;
  /** A secret was replaced in the result, so the model may now write the marker in its place. */
  isRedacted?: boolean;
  /** The call was refused, or may have taken effect, so a small model is not made to try another. */
  isFinal?: boolean;
  /** The workspace paths of the images that the tool returned. */
  images?: string[];
}

/** Recorded on the model's reply: how the request for it was made. */
interface ReplyMetadata extends ReplyNotes {
  summary?: Summary;
  shortlist?: Shortlist;
  /** The date that the model was told, on the first reply of each day. */
  date?: string;
  /** On the first reply of a turn: the skill that a small model chose for it, or `null` for none. */
  chosen?: string | null;
  /** The skills that were left out, to make the request fit the window. */
  dropped?: string[];
  /** The reply took a second model call, after an empty one. */
  wasRetried?: boolean;
}

export function metadataOf(message: BaseMessage): MessageMetadata {
  return (message.additional_kwargs.skillgate as MessageMetadata | undefined) ?? {};
}

/** The index of the message at which each skill was last loaded. */
export function loadPlaces(messages: readonly BaseMessage[]): Map<string, number> {
  return new Map(
    messages.flatMap((message, index) => (metadataOf(message).loaded ?? []).map((name) => [name, index] as const)),
  );
}

export function withMetadata<Message extends BaseMessage>(message: Message, metadata: MessageMetadata): Message {
  const skillgate = { ...metadataOf(message), ...metadata };
  return copyMessage(message, { additional_kwargs: { ...message.additional_kwargs, skillgate } });
}

export function withNote<Message extends BaseMessage>(message: Message, note: string): Message {
  return withMetadata(message, { notes: [...(metadataOf(message).notes ?? []), note] });
}

/** The message that answers a call. Metadata that is empty is left out, to keep stored threads small. */
export function resultMessage(
  { id, name }: ToolCall,
  { result, innerTools }: FinishedCall,
  loadedBefore: string[],
): ToolMessage {
  const { ok, text, load, images, artifact, isStale, isRedacted, isUnknown, isRefused } = result;
  const metadata: MessageMetadata = {
    loaded: load?.filter((skill) => !loadedBefore.includes(skill)),
    ran: innerTools,
    images,
    isStale,
    isRedacted,
    isFinal: isRefused || isUnknown,
  };
  const fields = Object.entries(metadata).filter(([, value]) => (Array.isArray(value) ? value.length : value));
  return new ToolMessage({
    tool_call_id: id,
    name,
    content: text,
    status: ok ? "success" : "error",
    artifact,
    additional_kwargs: fields.length ? { skillgate: Object.fromEntries(fields) } : {},
  });
}

/** What a message says about the use of skills and tools. */
export function activityOf(message: BaseMessage): Activity {
  const { loaded = [], ran = [], isStale, isRedacted } = metadataOf(message);
  const called = AIMessage.isInstance(message) ? (message.tool_calls ?? []).map(({ name }) => name) : [];
  const hasSucceeded = ToolMessage.isInstance(message) && message.status !== "error" && !isStale;
  return {
    loadedSkills: loaded,
    calledTools: [...called, ...ran],
    succeededTools: hasSucceeded && message.name ? [message.name, ...ran] : ran,
    isRedacted,
  };
}

export function withAppendedText<Message extends BaseMessage>(message: Message, text: string): Message {
  const content: MessageContent =
    typeof message.content === "string"
      ? `${message.content}\n\n${text}`
      : [...message.content, { type: "text", text }];
  return copyMessage(message, { content });
}

/** Half an emoji, as a cut leaves, makes providers refuse the whole request, in every later turn too. */
export function wellFormed(message: BaseMessage): BaseMessage {
  const { content } = message;
  if (typeof content === "string")
    return content.isWellFormed() ? message : copyMessage(message, { content: content.toWellFormed() });
  if (message.text.isWellFormed()) return message;
  return copyMessage(message, {
    content: content.map((block) =>
      typeof block.text === "string" ? { ...block, text: block.text.toWellFormed() } : block,
    ),
  });
}
