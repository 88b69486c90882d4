import { basename } from "node:path";
import picomatch from "picomatch";
import { Catalog } from "../catalog/catalog.js";
import type { Skill } from "../catalog/skill.js";
import type { Config } from "../config.js";
import { messageOf, SkillgateError } from "../errors.js";
import { ServerPool } from "../mcp/pool.js";
import { resolveServer } from "../mcp/resolve-server.js";
import { Secrets } from "../secrets.js";
import type { ServerConfig } from "../settings.js";
import { LocalModule } from "./local/local-module.js";
import { mcpTool } from "./mcp-tool.js";
import type { Tool } from "./tool.js";

/** Gives each skill's tools, starting its servers and its tools module on first use. Shared by all threads. */
export class Toolbox {
  readonly catalog: Catalog;
  readonly secrets = new Secrets();
  readonly #servers: ServerPool;
  readonly #modules = new Map<string, LocalModule>();
  readonly #knownNames = new WeakMap<Skill, string[]>();

  constructor(readonly config: Config) {
    this.catalog = new Catalog(config);
    this.secrets.addNamed(config.env);
    this.#servers = new ServerPool(config.settings.connectTimeoutSeconds);
  }

  async toolsOf(skill: Skill): Promise<Tool[]> {
    const shared = Object.entries(this.config.settings.mcpServers).filter(([name]) =>
      skill.includeTools.includes(name),
    );
    const groups = await Promise.all([
      this.#localTools(skill),
      ...Object.entries(skill.servers).map(([name, server]) => this.#serverTools(name, server, skill.folder)),
      ...shared.map(([name, server]) => this.#serverTools(name, server, process.cwd())),
    ]);
    const tools = groups.flat();
    this.#knownNames.set(
      skill,
      tools.map((tool) => tool.name),
    );
    return tools;
  }

  /** The names that the skill's tools had when it was last loaded in this process. */
  knownToolNames(skill: Skill): string[] {
    return this.#knownNames.get(skill) ?? [];
  }

  async close(): Promise<void> {
    await Promise.all([this.#servers.close(), ...[...this.#modules.values()].map((module) => module.close())]);
    this.#modules.clear();
  }

  async #localTools({ name, toolsModule }: Skill): Promise<Tool[]> {
    if (!toolsModule) return [];
    const module = this.#modules.get(toolsModule.path) ?? new LocalModule(toolsModule.path, name, this.config);
    this.#modules.set(toolsModule.path, module);
    return this.#naming(basename(toolsModule.path), () => module.tools());
  }

  #serverTools(name: string, server: ServerConfig, folder: string): Promise<Tool[]> {
    return this.#naming(`MCP server "${name}"`, async () => {
      const address = resolveServer(server, folder, this.config.env, this.secrets);
      const source = { id: JSON.stringify(address), name, timeoutSeconds: server.timeoutSeconds };
      const isIncluded = server.includeTools ? picomatch(server.includeTools, { bash: true }) : () => true;
      const tools = await this.#servers.tools(name, address);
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
