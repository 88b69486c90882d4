import type { BaseMessage, MessageContent } from "@langchain/core/messages";

/** Stands for all messages before the one with this id. */
export interface Summary {
  before: string;
  text: string;
}

/** What history records at a message, in place of text that would go stale. */
export interface Marks {
  /** Skills loaded here. Each request shows their current instructions at this place. */
  loaded?: string[];
  /** Things that the model was told here. */
  notes?: string[];
  /** Tools that a composite tool called here with success. */
  ran?: string[];
  /** Workspace paths of the images that the tool returned. */
  images?: string[];
  /** Calls whose arguments were not a JSON object: what was written, by id. */
  unreadable?: Record<string, string>;
  summary?: Summary;
}

export function marksOf(message: BaseMessage): Marks {
  return (message.additional_kwargs.skillgate as Marks | undefined) ?? {};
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

export function copyMessage<Message extends BaseMessage>(message: Message, changes: object): Message {
  const fields = Object.fromEntries(Object.entries(message).filter(([key]) => !key.startsWith("lc_")));
  return new (message.constructor as new (fields: object) => Message)({ ...fields, ...changes });
}
