import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { skillsFolder } from "./task.js";

/** A skill's local or MCP tool, reached without skillgate. */
export interface SkillTool {
  name: string;
  description?: string;
  parameters: object;
  run(args: Record<string, unknown>, context: { resolvePath(path: string): string }): unknown;
}

export interface SkillTools {
  /** Every skill has an entry, even if it has no tools. */
  bySkill: Map<string, SkillTool[]>;
  close(): Promise<void>;
}

interface Server {
  command: string;
  args: string[];
}

/** Imports every skill's tools module and starts its MCP servers. */
export async function openSkillTools(): Promise<SkillTools> {
  const clients: Client[] = [];
  const bySkill = new Map<string, SkillTool[]>();
  for (const skill of readdirSync(skillsFolder)) {
    const folder = join(skillsFolder, skill);
    const tools = await localToolsIn(folder);
    for (const server of serversIn(folder)) {
      const client = new Client({ name: "benchmark", version: "1.0.0" });
      clients.push(client);
      await client.connect(new StdioClientTransport({ ...server, cwd: folder }));
      tools.push(...(await toolsOf(client)));
    }
    bySkill.set(skill, tools);
  }
  return { bySkill, close: async () => void (await Promise.all(clients.map((client) => client.close()))) };
}

/** The names of the calls that count as using a skill's tool. The last two run a skill's script. */
export async function skillToolNames(): Promise<Set<string>> {
  const { bySkill, close } = await openSkillTools();
  await close();
  return new Set([...[...bySkill.values()].flat().map(({ name }) => name), "run_command", "execute"]);
}

async function localToolsIn(folder: string): Promise<SkillTool[]> {
  const file = join(folder, "tools.ts");
  return existsSync(file) ? [...(await import(pathToFileURL(file).href)).default] : [];
}

function serversIn(folder: string): Server[] {
  const file = join(folder, "mcp.json");
  const settings = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
  return Object.values(settings.mcpServers ?? settings);
}

async function toolsOf(client: Client): Promise<SkillTool[]> {
  const { tools } = await client.listTools();
  return tools.map(({ name, description, inputSchema }) => ({
    name,
    description,
    parameters: inputSchema,
    async run(args) {
      const { content, isError } = await client.callTool({ name, arguments: args });
      const text = content.map((block) => (block.type === "text" ? block.text : "")).join("\n");
      if (isError) throw new Error(text);
      return text;
    },
  }));
}
