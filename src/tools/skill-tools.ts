import { basename } from "node:path";
import picomatch from "picomatch";
import type { Skill } from "../catalog/skill.js";
import type { Config } from "../config.js";
import { messageOf, SkillgateError } from "../errors.js";
import { ServerPool } from "../mcp/pool.js";
import { resolveServer } from "../mcp/resolve-server.js";
import type { Secrets } from "../secrets.js";
import type { ServerConfig } from "../settings.js";
import { LocalModule } from "./local/local-module.js";
import { mcpTool } from "./mcp-tool.js";
import type { Tool } from "./tool.js";

/** Starts skills' servers and tools modules on first use, and gives their tools. It does not check trust. */
export class SkillTools {
  readonly #servers = new ServerPool();
  /** By the skill's path, then by the version of its code. */
  readonly #modules = new Map<string, Map<string, LocalModule>>();

  constructor(
    private readonly config: Config,
    private readonly secrets: Secrets,
  ) {}

  /** From the skill's tools module and its mcp.json. */
  async own(skill: Skill): Promise<Tool[]> {
    if (skill.fault) throw new SkillgateError(skill.fault);
    const servers = Object.entries(skill.servers).map(([name, server]) => this.#server(name, server, skill.folder));
    return (await Promise.all([this.#local(skill), ...servers])).flat();
  }

  /** From the host's servers that the skill names. */
  async shared({ includeTools, requires, servers }: Skill): Promise<Tool[]> {
    const wanted = [...includeTools, ...requires.mcp].filter((name) => !Object.hasOwn(servers, name));
    const shared = Object.entries(this.config.settings.mcpServers).filter(([name]) => wanted.includes(name));
    return (await Promise.all(shared.map(([name, server]) => this.#server(name, server, process.cwd())))).flat();
  }

  async #local({ name, path, toolsModule, code }: Skill): Promise<Tool[]> {
    if (!toolsModule) return [];
    const versions = this.#modules.get(path) ?? new Map<string, LocalModule>();
    const module = versions.get(code.stamp) ?? new LocalModule(toolsModule, name, this.config);
    this.#modules.set(path, versions.set(code.stamp, module));
    return this.#naming(basename(toolsModule.path), () => module.tools());
  }

  /** Ends the workers of every version of the skill but this one. */
  async retireOthers({ path, code }: Skill): Promise<void> {
    const versions = this.#modules.get(path) ?? new Map<string, LocalModule>();
    for (const [stamp, module] of versions) {
      if (stamp !== code.stamp && versions.delete(stamp)) await module.close();
    }
  }

  async close(): Promise<void> {
    const modules = [...this.#modules.values()].flatMap((versions) => [...versions.values()]);
    this.#modules.clear();
    await Promise.all([this.#servers.close(), ...modules.map((module) => module.close())]);
  }

  #server(name: string, server: ServerConfig, folder: string): Promise<Tool[]> {
    return this.#naming(`MCP server "${name}"`, async () => {
      const address = resolveServer(server, folder, this.config.env, this.secrets);
      const source = { ...server, id: JSON.stringify(address), name };
      const isIncluded = server.includeTools ? picomatch(server.includeTools, { bash: true }) : () => true;
      const tools = await this.#servers.tools(
        name,
        address,
        server.connectTimeoutSeconds ?? this.config.settings.connectTimeoutSeconds,
      );
      return tools.filter((tool) => isIncluded(tool.name)).map((tool) => mcpTool(tool, source));
    });
  }

  async #naming(source: string, load: () => Promise<Tool[]>): Promise<Tool[]> {
    try {
      return await load();
    } catch (error) {
      throw new SkillgateError(this.secrets.redact(`${source}: ${messageOf(error)}`));
    }
  }
}
