import picomatch from "picomatch";
import which from "which";
import type { Catalog } from "../catalog/catalog.js";
import { directDependencies } from "../catalog/dependencies.js";
import type { Skill } from "../catalog/skill.js";
import type { Config } from "../config/config.js";
import { unsetVariables } from "../mcp-client/resolve-server.js";
import { builtInNamed } from "./builtin/index.js";

/** Names what skills need and this machine lacks. Programs are looked up once for the life of the object. */
export class Requirements {
  readonly #programs = new Map<string, boolean>();

  constructor(
    private readonly config: Config,
    private readonly catalog: Catalog,
  ) {}

  /** Without `toolNames`, the tools that are really there, a tool is missing only if nothing could be giving it. */
  missing(skill: Skill, toolNames?: readonly string[]): string[] {
    const { env, settings } = this.config;
    const { tools, mcp, bins, anyBins } = skill.requires;
    const suppliers = [skill, ...directDependencies(skill, (name) => this.catalog.find(name))];
    const hasServer = (name: string): boolean =>
      Object.hasOwn(settings.mcpServers, name) || suppliers.some(({ servers }) => Object.hasOwn(servers, name));
    const hasTool = (name: string): boolean =>
      builtInNamed(name) !== undefined ||
      hasServer(name) ||
      (toolNames ? toolNames.includes(name) : suppliers.some((supplier) => mayGive(supplier, name)));
    const variables = [
      ...skill.requires.env.filter((name) => !env[name]),
      ...Object.values(skill.servers).flatMap((server) => unsetVariables(server, env)),
    ];
    const missing = [
      ...[...tools, ...skill.includeTools].filter((name) => !hasTool(name)).map((name) => `tool ${name}`),
      ...mcp.filter((name) => !hasServer(name)).map((name) => `MCP server ${name}`),
      ...bins.filter((name) => !this.#hasProgram(name)).map((name) => `program ${name}`),
      ...(anyBins.length && !anyBins.some((name) => this.#hasProgram(name)) ? [`program ${anyBins.join(" or ")}`] : []),
      ...(skill.platforms.length && !skill.platforms.includes(process.platform)
        ? [`system ${skill.platforms.join(" or ")}`]
        : []),
      ...variables.map((name) => `variable ${name}`),
    ];
    return [...new Set(missing)];
  }

  #hasProgram(name: string): boolean {
    if (!this.#programs.has(name)) this.#programs.set(name, which.sync(name, { nothrow: true }) !== null);
    return this.#programs.get(name) === true;
  }
}

function mayGive({ toolsModule, servers }: Skill, tool: string): boolean {
  if (toolsModule?.source.includes(tool)) return true;
  return Object.values(servers).some(({ includeTools }) => !includeTools || picomatch.isMatch(tool, includeTools));
}
