import type { BaseMessage, MessageContent } from "@langchain/core/messages";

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

/** What history records at a message, in place of text that would go stale. */
export interface Marks {
  /** Skills loaded here. Each request shows their current instructions at this place. */
  loaded?: string[];
  /** Things that the model was told here. */
  notes?: string[];
  /** Tools that a composite tool called here with success. */
  ran?: string[];
  /** The result is a saved one, so the tool has not succeeded. */
  isStale?: boolean;
  /** The call was refused, or may have taken effect, so a small model is not made to try another. */
  isFinal?: boolean;
  /** Workspace paths of the images that the tool returned. */
  images?: string[];
  /** Calls whose arguments were not a JSON object: what was written, by id. */
  unreadable?: Record<string, string>;
  summary?: Summary;
  shortlist?: Shortlist;
  /** On the first reply of a turn: the skill that a small model chose for it, or `null` for none. */
  chosen?: string | null;
  /** Skills that did not fit the window. The next step unloads them. */
  dropped?: string[];
  /** The reply took a second model call, after an empty one. */
  wasRetried?: boolean;
}

export function marksOf(message: BaseMessage): Marks {
  return (message.additional_kwargs.skillgate as Marks | undefined) ?? {};
}

/** The index of the message at which each skill was last loaded. */
export function loadPlaces(messages: readonly BaseMessage[]): Map<string, number> {
  return new Map(
    messages.flatMap((message, index) => (marksOf(message).loaded ?? []).map((name) => [name, index] as const)),
  );
}

export function withMarks<Message extends BaseMessage>(message: Message, marks: Marks): Message {
  const skillgate = { ...marksOf(message), ...marks };
  return copyMessage(message, { additional_kwargs: { ...message.additional_kwargs, skillgate } });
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

export function copyMessage<Message extends BaseMessage>(message: Message, changes: object): Message {
  const fields = Object.fromEntries(Object.entries(message).filter(([key]) => !key.startsWith("lc_")));
  return new (message.constructor as new (fields: object) => Message)({ ...fields, ...changes });
}
