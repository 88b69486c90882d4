import { AIMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import type { BaseCheckpointSaver } from "@langchain/langgraph";

type Serializer = BaseCheckpointSaver["serde"];

const messageClasses = new Map(Object.entries({ AIMessage, HumanMessage, SystemMessage, ToolMessage }));
const decoder = new TextDecoder();

class NotPlain extends Error {}

/**
 * Reads LangGraph's stored JSON many times faster where it holds only plain data and ordinary messages, which every
 * turn does for the whole thread. Anything else goes to LangGraph's own reader. Writing is unchanged.
 */
export function withQuickMessages(serializer: Serializer): Serializer {
  return {
    dumpsTyped: (value) => serializer.dumpsTyped(value),
    async loadsTyped(type, data) {
      try {
        if (type === "json") return revive(JSON.parse(typeof data === "string" ? data : decoder.decode(data)));
      } catch (error) {
        if (!(error instanceof NotPlain)) throw error;
      }
      return serializer.loadsTyped(type, data);
    },
  };
}

function revive(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(revive);
  const record = value as Record<string, unknown>;
  if ("lc" in record || "__lc_escaped__" in record) {
    if (record.lc === 2 && record.type === "undefined") return undefined;
    const [library, , name = ""] = Array.isArray(record.id) ? record.id : [];
    const Message =
      record.lc === 1 && record.type === "constructor" && library === "langchain_core" && messageClasses.get(name);
    if (!Message) throw new NotPlain();
    return new Message(revive(record.kwargs) as never);
  }
  for (const key of Object.keys(record)) record[key] = revive(record[key]);
  return record;
}
