import { copyFileSync, cpSync, mkdtempSync } from "node:fs";
import { basename, join } from "node:path";
import type { BaseMessage } from "@langchain/core/messages";
import { type StructuredTool, tool } from "@langchain/core/tools";
import { withFileNames } from "../../../dist/context/attached-files.js";
import { messageOf } from "../../../dist/util/errors.js";
import { openSkillTools, type SkillTool } from "../skill-tools.js";
import { skillsFolder } from "../task.js";
import type { Contender } from "./contender.js";

/** skillgate hides these from the model too, as they hold the tools' data. */
const hidden = ["tools.ts", "mcp.json", "lib"];

interface Graph {
  invoke(
    input: { messages: { role: "user"; content: string }[] },
    config: object,
  ): Promise<{ messages: BaseMessage[] }>;
}

interface Peer {
  /** Builds one thread's agent. Its workspace holds a copy of the skills, under `skills/`. */
  createGraph(workspace: string, toolsBySkill: Map<string, StructuredTool[]>): Graph;
  /** What the peer's file tools expect before the name of an attached file. */
  pathPrefix: string;
}

/** Wraps a tool for LangChain. Its failures go back to the model, as they do in skillgate. */
export function langChainTool({ name, description, parameters, run }: SkillTool, workspace: string): StructuredTool {
  const context = { resolvePath: (path: string): string => join(workspace, join("/", path)) };
  return tool(
    async (args) => {
      try {
        const result = await run(args as Record<string, unknown>, context);
        return typeof result === "string" ? result : JSON.stringify(result);
      } catch (error) {
        return `Error: ${messageOf(error).replaceAll(workspace, ".")}`;
      }
    },
    { name, description, schema: { ...parameters, type: "object" }, verboseParsingErrors: true },
  );
}

/** Gives another framework what skillgate has: the same tools, a workspace for each thread, and attached files. */
export async function openPeer(folder: string, { createGraph, pathPrefix }: Peer): Promise<Contender> {
  const { bySkill, close } = await openSkillTools();
  const threads = new Map<string, { workspace: string; graph: Graph }>();

  function startThread(): { workspace: string; graph: Graph } {
    const workspace = mkdtempSync(join(folder, "thread-"));
    const filter = (path: string): boolean => !hidden.includes(basename(path));
    cpSync(skillsFolder, join(workspace, "skills"), { recursive: true, filter });
    const wrap = (tools: SkillTool[]): StructuredTool[] => tools.map((tool) => langChainTool(tool, workspace));
    const toolsBySkill = new Map([...bySkill].map(([skill, tools]) => [skill, wrap(tools)]));
    return { workspace, graph: createGraph(workspace, toolsBySkill) };
  }

  return {
    async answer({ thread, prompt, files, signal }) {
      const { workspace, graph } = threads.get(thread) ?? startThread();
      threads.set(thread, { workspace, graph });
      for (const file of files) copyFileSync(file, join(workspace, basename(file)));
      const names = files.map((file) => pathPrefix + basename(file));
      const input = { messages: [{ role: "user" as const, content: withFileNames(prompt, names) }] };
      const { messages } = await graph.invoke(input, { configurable: { thread_id: thread }, signal });
      return messages.at(-1)?.text ?? "";
    },
    close,
  };
}
