import type { BaseMessage } from "@langchain/core/messages";

export function copyMessage<Message extends BaseMessage>(message: Message, changes: object): Message {
  const fields = Object.fromEntries(Object.entries(message).filter(([key]) => !key.startsWith("lc_")));
  return new (message.constructor as new (fields: object) => Message)({ ...fields, ...changes });
}
