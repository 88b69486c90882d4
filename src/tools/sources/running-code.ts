import { basename } from "node:path";
import picomatch from "picomatch";
import type { Skill } from "../../catalog/skill.js";
import type { Caller } from "../../config/caller.js";
import type { Config } from "../../config/config.js";
import type { ServerConfig } from "../../config/settings.js";
import type { ListedTool } from "../../mcp-client/list-tools.js";
import { ServerPool } from "../../mcp-client/pool.js";
import { isPersonal, resolveServer, withCredentials } from "../../mcp-client/resolve-server.js";
import { Secrets } from "../../telemetry/secrets.js";
import { messageOf, SkillgateError } from "../../util/errors.js";
import { fingerprintOf } from "../../util/fingerprint.js";
import type { Tool } from "../tool.js";
import { LocalModule } from "./local/local-module.js";
import { mcpTool, type Server } from "./mcp-tool.js";

type ServerTools = () => Promise<Tool[]>;

/** What one version of a skill's code runs, or the host's settings. */
interface Running {
  id: string;
  folder: string;
  module?: LocalModule;
  servers: Map<string, { credentials?: string; tools: ServerTools }>;
}

/** Starts skills' servers and tools modules on first use, and gives their tools. It does not check trust. */
export class RunningCode {
  readonly #pool = new ServerPool();
  /** By the skill's path, then by the version of its code. */
  readonly #skills = new Map<string, Map<string, Running>>();
  readonly #host: Running = { id: "host", folder: process.cwd(), servers: new Map() };

  constructor(
    private readonly config: Config,
    private readonly secrets: Secrets,
  ) {}

  /** From the skill's tools module and its mcp.json. */
  async own(skill: Skill, caller?: Caller): Promise<Tool[]> {
    if (skill.fault) throw new SkillgateError(skill.fault);
    const { path, folder, code } = skill;
    const versions = this.#skills.get(path) ?? new Map<string, Running>();
    const running = versions.get(code.stamp) ?? { id: `${path}:${code.stamp}`, folder, servers: new Map() };
    this.#skills.set(path, versions.set(code.stamp, running));
    const servers = Object.entries(skill.servers).map(([name, server]) => this.#server(name, server, running, caller));
    return (await Promise.all([this.#local(skill, running), ...servers])).flat();
  }

  /** From the host's servers that the skill names. */
  async shared({ includeTools, requires, servers }: Skill, caller?: Caller): Promise<Tool[]> {
    const wanted = [...includeTools, ...requires.mcp].filter((name) => !Object.hasOwn(servers, name));
    const shared = Object.entries(this.config.settings.mcpServers).filter(([name]) => wanted.includes(name));
    return (await Promise.all(shared.map(([name, server]) => this.#server(name, server, this.#host, caller)))).flat();
  }

  /** Ends the workers and servers of the skill at this path, except those of the version with that stamp. */
  async stop(path: string, { except }: { except?: string } = {}): Promise<void> {
    const versions = this.#skills.get(path) ?? new Map<string, Running>();
    for (const [stamp, { id, module }] of versions) {
      if (stamp === except || !versions.delete(stamp)) continue;
      this.#pool.release(id);
      await module?.close();
    }
  }

  async close(): Promise<void> {
    const all = [...this.#skills.values()].flatMap((versions) => [...versions.values()]);
    this.#skills.clear();
    this.#host.servers.clear();
    await Promise.all([this.#pool.close(), ...all.map(({ module }) => module?.close())]);
  }

  async #local({ name, toolsModule }: Skill, running: Running): Promise<Tool[]> {
    if (!toolsModule) return [];
    const module = running.module ?? new LocalModule(toolsModule, name, this.config);
    running.module = module;
    return this.#naming(basename(toolsModule.path), () => module.tools());
  }

  #server(name: string, config: ServerConfig, running: Running, caller?: Caller): Promise<Tool[]> {
    return this.#naming(`MCP server "${name}"`, () => {
      const user = isPersonal(config) ? caller : undefined;
      const key = JSON.stringify([name, config, user?.identity]);
      const credentials = JSON.stringify(user?.credentials);
      let known = running.servers.get(key);
      if (!known || known.credentials !== credentials) {
        const owner = user ? `${running.id} ${key}` : running.id;
        // The connection that had this user's earlier credential is of no more use.
        if (known) this.#pool.release(owner);
        known = { credentials, tools: this.#prepare(name, config, { ...running, id: owner }, user) };
        running.servers.set(key, known);
      }
      return known.tools();
    });
  }

  /** Does once all that need not be done at every step. */
  #prepare(name: string, config: ServerConfig, { id, folder }: Running, caller?: Caller): ServerTools {
    // A user chooses their own credential, and must not be able to blank a word out of everyone's results with it.
    const secrets = caller ? new Secrets(this.secrets) : this.secrets;
    const { settings, env } = this.config;
    const address = withCredentials(resolveServer(config, folder, env, this.secrets), caller, env, secrets);
    const connectTimeoutSeconds = config.connectTimeoutSeconds ?? settings.connectTimeoutSeconds;
    const connection = this.#pool.acquire(id, address, {
      connectTimeoutSeconds,
      idleSeconds: settings.idleSeconds,
      secrets,
    });
    const server: Server = { id: fingerprintOf(JSON.stringify(address)), name, config, connection, secrets };
    const isIncluded = config.includeTools ? picomatch(config.includeTools, { bash: true }) : () => true;
    let last: { listed: ListedTool[]; tools: Tool[] } | undefined;
    return async () => {
      const listed = await connection.tools();
      if (last?.listed !== listed) {
        last = { listed, tools: listed.filter((tool) => isIncluded(tool.name)).map((tool) => mcpTool(tool, server)) };
      }
      return last.tools;
    };
  }

  async #naming(source: string, load: () => Promise<Tool[]>): Promise<Tool[]> {
    try {
      return await load();
    } catch (error) {
      throw new SkillgateError(this.secrets.redact(`${source}: ${messageOf(error)}`));
    }
  }
}
