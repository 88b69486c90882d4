import { basename } from "node:path";
import picomatch from "picomatch";
import type { Skill } from "../../catalog/skill.js";
import type { Caller } from "../../config/caller.js";
import type { Config } from "../../config/config.js";
import type { ServerConfig } from "../../config/settings.js";
import type { Connection } from "../../mcp-client/connection.js";
import type { ListedTool } from "../../mcp-client/list-tools.js";
import { WORKSPACE_VARIABLE } from "../../mcp-client/path-variables.js";
import { ServerPool } from "../../mcp-client/pool.js";
import { isPersonal, resolveServer, withCredentials } from "../../mcp-client/resolve-server.js";
import { Secrets } from "../../telemetry/secrets.js";
import { messageOf, SkillgateError } from "../../util/errors.js";
import { fingerprintOf } from "../../util/fingerprint.js";
import type { Tool, ToolRequest } from "../tool.js";
import { LocalModule } from "./local/local-module.js";
import { mcpTool, type Server } from "./mcp-tool.js";
import { workspaceFor } from "./path-arguments.js";
import { checkServerVariables } from "./skill-credentials.js";

/** Past this number for one skill, the tool lists of the users whose servers have ended are forgotten, oldest first. */
const MAX_KEPT_CONNECTIONS = 1000;

/** One user's connection to one server, or everyone's to a shared server. */
interface Attached {
  /** Its name in the pool. */
  owner: string;
  /** The name and the settings that declare the server. */
  entry: string;
  credentials?: string;
  connection: Connection;
  tools(): Promise<Tool[]>;
}

/** What one version of a skill's code runs, or the host's settings. */
interface Running {
  id: string;
  /** Absent for the host. */
  skillName?: string;
  folder: string;
  module?: LocalModule;
  servers: Map<string, Attached>;
}

/** Starts skills' servers and tools modules on first use, and gives their tools. It does not check trust. */
export class RunningCode {
  readonly #pool: ServerPool;
  /** By the skill's path, then by the version of its code. */
  readonly #skills = new Map<string, Map<string, Running>>();
  readonly #host: Running = { id: "host", folder: process.cwd(), servers: new Map() };

  constructor(
    private readonly config: Config,
    private readonly secrets: Secrets,
  ) {
    this.#pool = new ServerPool(config.settings);
  }

  /** From the skill's tools module and its mcp.json. */
  async own(skill: Skill, request: ToolRequest): Promise<Tool[]> {
    if (skill.fault) throw new SkillgateError(skill.fault);
    checkServerVariables(skill, this.config);
    const { path, folder, code } = skill;
    const versions = this.#skills.get(path) ?? new Map<string, Running>();
    const running = versions.get(code.stamp) ?? {
      id: `${path}:${code.stamp}`,
      skillName: skill.name,
      folder,
      servers: new Map(),
    };
    this.#skills.set(path, versions.set(code.stamp, running));
    const servers = Object.entries(skill.servers).map(([name, server]) => this.#server(name, server, running, request));
    return (await Promise.all([this.#local(skill, running), ...servers])).flat();
  }

  /** From the host's servers that the skill names. */
  async shared({ includeTools, requires, servers }: Skill, request: ToolRequest): Promise<Tool[]> {
    const wanted = [...includeTools, ...requires.mcp].filter((name) => !Object.hasOwn(servers, name));
    const shared = Object.entries(this.config.settings.mcpServers).filter(
      ([name, { disabled }]) => wanted.includes(name) && !disabled,
    );
    return (await Promise.all(shared.map(([name, server]) => this.#server(name, server, this.#host, request)))).flat();
  }

  /** Ends the workers and servers of the skill at this path, except those of the version with that stamp. */
  async stop(path: string, { except }: { except?: string } = {}): Promise<void> {
    const versions = this.#skills.get(path) ?? new Map<string, Running>();
    for (const [stamp, { servers, module }] of versions) {
      if (stamp === except || !versions.delete(stamp)) continue;
      this.#handOver(servers, versions.get(except ?? ""));
      await module?.close();
    }
  }

  /** One user's step finds the new version, and the other users must keep the servers that it has not changed. */
  #handOver(servers: Running["servers"], next: Running | undefined): void {
    const declared = new Set([...(next?.servers.values() ?? [])].map(({ entry }) => entry));
    for (const [key, attached] of servers) {
      if (next && declared.has(attached.entry) && !next.servers.has(key)) next.servers.set(key, attached);
      else this.#pool.release(attached.owner);
    }
  }

  async close(): Promise<void> {
    const all = [...this.#skills.values()].flatMap((versions) => [...versions.values()]);
    this.#skills.clear();
    this.#host.servers.clear();
    await Promise.all([this.#pool.close(), ...all.map(({ module }) => module?.close())]);
  }

  async #local(skill: Skill, running: Running): Promise<Tool[]> {
    const { toolsModule } = skill;
    if (!toolsModule) return [];
    const module = running.module ?? new LocalModule(toolsModule, skill, this.config, this.secrets);
    running.module = module;
    return this.#naming(basename(toolsModule.path), () => module.tools());
  }

  #server(name: string, config: ServerConfig, running: Running, request: ToolRequest): Promise<Tool[]> {
    return this.#naming(`MCP server "${name}"`, () => {
      const caller = isPersonal(config) ? request.caller : undefined;
      // A connection that carries a user's credential is theirs, even to a shared server.
      const user = config.shared ? caller?.identity : request.userId;
      const entry = JSON.stringify([name, config]);
      const key = JSON.stringify([entry, user]);
      const credentials = JSON.stringify(caller?.credentials);
      let known = running.servers.get(key);
      if (!known || known.credentials !== credentials) {
        // The connection that had this user's earlier credential is of no more use.
        if (known) this.#pool.release(known.owner);
        this.#forgetEnded(running);
        const owner = `${running.id} ${key}`;
        known = { owner, entry, credentials, ...this.#prepare(name, config, running, { owner, user, caller }) };
      }
      // The map's order is that of last use.
      running.servers.delete(key);
      running.servers.set(key, known);
      return known.tools();
    });
  }

  #forgetEnded({ servers }: Running): void {
    for (const [key, { owner, connection }] of servers) {
      if (servers.size < MAX_KEPT_CONNECTIONS) return;
      if (connection.isDisconnected && servers.delete(key)) this.#pool.release(owner);
    }
  }

  /** Does once all that need not be done at every step. */
  #prepare(
    name: string,
    config: ServerConfig,
    { skillName, folder }: Running,
    { owner, user, caller }: { owner: string; user?: string; caller?: Caller },
  ): Pick<Attached, "connection" | "tools"> {
    // A user chooses their own credential, and must not be able to blank a word out of everyone's results with it.
    const secrets = caller ? new Secrets(this.secrets) : this.secrets;
    const { settings, env } = this.config;
    const withWorkspace = { ...env, [WORKSPACE_VARIABLE]: workspaceFor(config, this.config, caller) };
    const address = withCredentials(resolveServer(config, folder, withWorkspace, this.secrets), caller, env, secrets);
    const connectTimeoutSeconds = config.connectTimeoutSeconds ?? settings.connectTimeoutSeconds;
    const connection = this.#pool.acquire(owner, address, user, {
      connectTimeoutSeconds,
      idleSeconds: settings.idleSeconds,
      secrets,
    });
    const id = `mcp:${JSON.stringify([skillName, name])}`;
    const server: Server = { id, endpoint: fingerprintOf(JSON.stringify(address)), name, config, connection, secrets };
    const isIncluded = config.includeTools ? picomatch(config.includeTools, { bash: true }) : () => true;
    const isExcluded = picomatch(config.excludeTools ?? [], { bash: true });
    const isOffered = (tool: ListedTool): boolean => isIncluded(tool.name) && !isExcluded(tool.name);
    let last: { listed: ListedTool[]; tools: Tool[] } | undefined;
    const tools = async (): Promise<Tool[]> => {
      const listed = await connection.tools();
      if (last?.listed !== listed) {
        last = { listed, tools: listed.filter(isOffered).map((tool) => mcpTool(tool, server)) };
      }
      return last.tools;
    };
    return { connection, tools };
  }

  async #naming(source: string, load: () => Promise<Tool[]>): Promise<Tool[]> {
    try {
      return await load();
    } catch (error) {
      throw new SkillgateError(this.secrets.redact(`${source}: ${messageOf(error)}`));
    }
  }
}
