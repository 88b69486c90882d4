import { delimiter, join } from "node:path";
import picomatch from "picomatch";
import which from "which";
import type { Catalog } from "../catalog/catalog.js";
import { type InstallCommand, installCommand } from "../catalog/conventions/install-commands.js";
import { directDependencies } from "../catalog/dependencies.js";
import type { Skill } from "../catalog/skill.js";
import type { Config } from "../config/config.js";
import { unsetVariables } from "../mcp-client/resolve-server.js";
import type { Home } from "../workspace/home/home.js";
import { PROGRAM_FOLDERS } from "../workspace/home/variables.js";
import { builtInNamed } from "./builtin/index.js";

/** Names what skills need and this machine lacks. Programs are looked up once for the life of the object. */
export class Requirements {
  readonly #programs = new Map<string, boolean>();

  constructor(
    private readonly config: Config,
    private readonly catalog: Catalog,
    /** A program in the skill's home counts as present. */
    private readonly homeOf: (skill: Skill) => Home,
  ) {}

  /** Without `toolNames`, the tools that are really there, a tool is missing only if nothing could be giving it. */
  missing(skill: Skill, toolNames?: readonly string[]): string[] {
    const { env, settings } = this.config;
    const { tools, mcp } = skill.requires;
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
      ...this.#missingPrograms(skill).map((choices) => `program ${choices.join(" or ")}`),
      ...(includesThisSystem(skill.platforms) ? [] : [`system ${skill.platforms.join(" or ")}`]),
      ...variables.map((name) => `variable ${name}`),
    ];
    return [...new Set(missing)];
  }

  /** The ways that the skill declares to get what it lacks on this system. */
  installCommands(skill: Skill): InstallCommand[] {
    if (!skill.installers || !includesThisSystem(skill.platforms)) return [];
    const programs = this.#missingPrograms(skill).flat();
    // An installer that names no program may bring files, whose place a required variable then gives.
    const lacksAny = programs.length > 0 || skill.requires.env.some((name) => !this.config.env[name]);
    return skill.installers
      .filter(({ os }) => includesThisSystem(os))
      .filter(({ bins }) => (bins.length ? bins.some((name) => programs.includes(name)) : lacksAny))
      .map((installer) => installCommand(installer, skill));
  }

  /** One program of each list would be enough. A skill that requires none needs those of its installers. */
  #missingPrograms(skill: Skill): string[][] {
    const { bins, anyBins } = skill.requires;
    const installed = (skill.installers ?? []).flatMap(({ os, bins }) => (includesThisSystem(os) ? bins : []));
    const needs = [...(bins.length + anyBins.length ? bins : installed).map((name) => [name]), anyBins];
    const isPresent = (name: string): boolean => this.#isOnPath(name) || this.#isInHome(name, skill);
    return needs.filter((choices) => choices.length > 0 && !choices.some(isPresent));
  }

  #isInHome(name: string, skill: Skill): boolean {
    const home = this.homeOf(skill).find();
    if (!home) return false;
    const path = PROGRAM_FOLDERS.map((folder) => join(home, folder)).join(delimiter);
    return which.sync(name, { nothrow: true, path }) !== null;
  }

  #isOnPath(name: string): boolean {
    if (!this.#programs.has(name)) this.#programs.set(name, which.sync(name, { nothrow: true }) !== null);
    return this.#programs.get(name) === true;
  }
}

/** A sentence for the person who reads `list` or `doctor`. */
export function installAdvice({ by, command }: InstallCommand): string {
  return `${by === "agent" ? "The agent can install it with" : "You can install it with"}: ${command}`;
}

function includesThisSystem(platforms: string[]): boolean {
  return platforms.length === 0 || platforms.includes(process.platform);
}

function mayGive({ toolsModule, servers }: Skill, tool: string): boolean {
  if (toolsModule?.source.includes(tool)) return true;
  return Object.values(servers).some(({ includeTools }) => !includeTools || picomatch.isMatch(tool, includeTools));
}
