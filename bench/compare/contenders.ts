import { mkdtempSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { BaseMessage } from "@langchain/core/messages";
import type { StructuredTool } from "@langchain/core/tools";
import type { Skill } from "./skill-set.js";

export const contenders = ["skillgate", "deepagents", "deepagents, lean", "all tools"] as const;
export type Contender = (typeof contenders)[number];

export const toolResult = JSON.stringify({
  status: "finished",
  items: ["first", "second", "third"].map((label, id) => ({ id, label, note: "Checked, and nothing needs a change." })),
});

export interface Setup {
  contender: Contender;
  /** From `writeSkills`. */
  root: string;
  baseUrl: string;
  preload?: boolean;
}

export interface Agent {
  home: string;
  turn(thread: string, text: string, signal?: AbortSignal): Promise<BaseMessage[]>;
  /** The size of the SQLite file, once its log is written back. */
  storedBytes(): number;
  close(): Promise<void>;
}

interface Parts extends Setup {
  home: string;
  model: BaseChatModel;
  tools: StructuredTool[];
}

interface Graph {
  invoke(
    input: { messages: { role: "user"; content: string }[] },
    config: object,
  ): Promise<{ messages: BaseMessage[] }>;
  close?(): Promise<void>;
}

/** Imports are late, so that a cold start pays for one contender's libraries alone. */
export async function openAgent(setup: Setup): Promise<Agent> {
  const { ChatOpenAI } = await import("@langchain/openai");
  const { default: Database } = await import("better-sqlite3");
  const { root, baseUrl: baseURL } = setup;
  const model = new ChatOpenAI({
    model: "bench",
    apiKey: "none",
    temperature: 0,
    configuration: { baseURL },
  });
  const home = mkdtempSync(join(root, "home-"));
  const parts = { ...setup, home, model, tools: await toolsOf(root) };
  const graph = await (setup.contender === "skillgate" ? openSkillgate(parts) : openPeer(parts));
  return {
    home,
    async turn(thread_id, content, signal) {
      const input = { messages: [{ role: "user" as const, content }] };
      return (await graph.invoke(input, { configurable: { thread_id }, signal })).messages;
    },
    storedBytes() {
      const database = new Database(join(home, "threads.db"));
      const read = (name: string): number => database.pragma(name, { simple: true }) as number;
      const bytes = read("page_count") * read("page_size");
      database.close();
      return bytes + (statSync(join(home, "logs", "events.jsonl"), { throwIfNoEntry: false })?.size ?? 0);
    },
    close: async () => graph.close?.(),
  };
}

async function toolsOf(root: string): Promise<StructuredTool[]> {
  const { tool } = await import("@langchain/core/tools");
  const skills: Skill[] = JSON.parse(readFileSync(join(root, "skills.json"), "utf8"));
  const schema = {
    type: "object" as const,
    properties: { request: { type: "string" as const } },
    required: ["request"],
  };
  return skills.flatMap(({ name, description, tool: toolName }) =>
    toolName ? tool(() => toolResult, { name: toolName, description: `${name}: ${description}`, schema }) : [],
  );
}

async function openSkillgate({ root, home, model, tools, preload }: Parts): Promise<Graph> {
  const { createSkillAgent } = await import("../../dist/index.js");
  return createSkillAgent({ skills: [join(root, "skills")], home, model, tools, preload });
}

async function openPeer(parts: Parts): Promise<Graph> {
  const { SqliteSaver } = await import("@langchain/langgraph-checkpoint-sqlite");
  const { createAgent } = await import("langchain");
  const { contender, root, home, model, tools } = parts;
  const checkpointer = SqliteSaver.fromConnString(join(home, "threads.db"));
  const closing = (graph: Graph): Graph => ({
    invoke: (input, config) => graph.invoke(input, config),
    close: async () => void checkpointer.db.close(),
  });
  if (contender === "all tools") return closing(createAgent({ model, tools, checkpointer }));

  const deep = await import("deepagents");
  const backend = new deep.FilesystemBackend({ rootDir: root, virtualMode: true });
  const skills = deep.createSkillsMiddleware({ backend, sources: ["/skills/"], tools });
  if (contender === "deepagents")
    return closing(deep.createDeepAgent({ model, backend, checkpointer, middleware: [skills] }));

  // The least that still loads a skill: no subagents or summaries, one file tool, and messages stored as changes.
  const { MessagesDeltaValue, StateSchema } = await import("@langchain/langgraph");
  const customToolDescriptions = { read_file: "Read a file." };
  const files = deep.createFilesystemMiddleware({ backend, tools: ["read_file"], customToolDescriptions });
  const stateSchema = new StateSchema({ messages: MessagesDeltaValue });
  return closing(createAgent({ model, checkpointer, stateSchema, middleware: [files, skills] }));
}
