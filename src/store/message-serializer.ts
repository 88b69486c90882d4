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
        if (type === "json") return await read(typeof data === "string" ? data : decoder.decode(data), serializer);
      } catch (error) {
        if (!(error instanceof NotPlain)) throw error;
      }
      return serializer.loadsTyped(type, data);
    },
  };
}

async function read(json: string, serializer: Serializer): Promise<unknown> {
  const stored = JSON.parse(json);
  const snapshot = stored?.channel_values?.messages;
  if (snapshot?.lc !== 2 || snapshot.type !== "delta_snapshot") return revive(stored);
  // LangGraph does not export the snapshot's class, so its reader makes an empty one for us to fill.
  const messages = revive(snapshot.value);
  snapshot.value = [];
  const checkpoint = await serializer.loadsTyped("json", JSON.stringify(stored));
  checkpoint.channel_values.messages.value = messages;
  return checkpoint;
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
