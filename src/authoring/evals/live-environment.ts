import type { Skill } from "../../catalog/skill.js";
import type { Runtime } from "../../runtime.js";
import { OutcomeUnknown } from "../../tools/pipeline/call-errors.js";
import type { Tool, ToolOutput, ToolRequest } from "../../tools/tool.js";
import { toValidName } from "../../tools/tool-names.js";
import { SkillgateError } from "../../util/errors.js";
import type { EvalCase, Injection, StandIn } from "./cases/schema.js";
import { callKey, type EvalEnvironment } from "./environment.js";
import type { StandIns } from "./stand-ins.js";

/** The real tools, but for stand-ins and what the case injects. */
export class LiveEnvironment implements EvalEnvironment {
  readonly #injections: Map<string, EvalCase["inject"][string]>;
  readonly #attempts = new Map<string, number>();

  readonly #stoodIn = new Set<string>();
  /** Calls that were approved only because they were not going to run. */
  readonly #approvedAsStubs = new Set<string>();
  readonly #notes = new Set<string>();

  constructor(
    private readonly runtime: Runtime,
    { inject }: EvalCase,
    private readonly standIns: StandIns | undefined,
    private readonly yes: boolean,
  ) {
    this.#injections = new Map(Object.entries(inject).map(([name, given]) => [toValidName(name), given]));
  }

  async toolsOf(skill: Skill, request: ToolRequest): Promise<Tool[]> {
    const standIns = this.standIns?.of(skill) ?? [];
    const isTrusted = this.runtime.catalog.isTrusted(skill);
    if (!isTrusted) this.#notes.add(`The code of ${skill.name} is off until you run: skillgate trust ${skill.name}`);
    if (standIns.length === 0)
      return (await this.runtime.skillCode.toolsOf(skill, request)).map((tool) => this.#wrap(tool));
    // Trust was given to the skill with its servers, so this copy would not have it.
    const local = { ...skill, servers: {}, includeTools: [], requires: { ...skill.requires, mcp: [] } };
    const own = isTrusted ? await this.runtime.skillCode.toolsOf({ ...local, isFromTrustedPlace: true }, request) : [];
    this.#notes.add(`Ran on stand-ins for the servers of ${skill.name}.`);
    for (const { name } of standIns) this.#stoodIn.add(toValidName(name));
    return [...own, ...standIns.map((standIn) => standInTool(standIn, skill))].map((tool) => this.#wrap(tool));
  }

  builtIn(tool: Tool): Tool {
    return this.#wrap(tool);
  }

  approves({ name, args, kind }: Parameters<EvalEnvironment["approves"]>[0]): boolean {
    if (this.yes && kind === "approval") return true;
    if (kind !== "input" && (this.#next(name) || this.#stoodIn.has(name))) {
      this.#approvedAsStubs.add(callKey(name, args));
      return true;
    }
    const remedy = {
      approval: "--yes allows it",
      host: "it needs a host, which sandbox.hosts can grant",
      input: "it asks a question",
      unconfined: "it has no sandbox",
    }[kind];
    this.#notes.add(`${name} needs a person, and was rejected: ${remedy}.`);
    return false;
  }

  notes(): string[] {
    const unused = [...this.#injections.keys()].filter((name) => !this.#attempts.has(name));
    return [...this.#notes, ...unused.map((name) => `Nothing was injected into ${name}, which never ran.`)];
  }

  #next(name: string): Injection | undefined {
    const given = this.#injections.get(name);
    return Array.isArray(given) ? (given[this.#attempts.get(name) ?? 0] ?? undefined) : given;
  }

  #wrap(tool: Tool): Tool {
    const environment = this;
    return {
      ...tool,
      // Not an arrow: `this` has the operator's settings for the tool.
      async run(args, context) {
        const name = environment.#injections.has(context.toolName) ? context.toolName : toValidName(tool.name);
        const injection = environment.#next(name);
        environment.#attempts.set(name, (environment.#attempts.get(name) ?? 0) + 1);
        if (injection)
          return play(injection, this.timeoutSeconds ?? environment.runtime.config.settings.toolTimeoutSeconds);
        const isStandIn = tool.id.startsWith(standInPrefix);
        // A retry, or a call beside it, can outlast a list of injections.
        if (!isStandIn && environment.#approvedAsStubs.has(callKey(context.toolName, args)))
          throw new SkillgateError("This call needs approval, so it did not run.");
        if (!isStandIn && !this.readOnly && !environment.yes && !tool.isBuiltIn)
          environment.#notes.add(`${name} really ran, since allowed-tools or an approval rule allows it.`);
        return tool.run.call(this, args, context);
      },
    };
  }
}

const standInPrefix = "stand-in:";

function standInTool({ name, description, parameters, readOnly, result }: StandIn, skill: Skill): Tool {
  const [origin = skill.name, server] = Object.entries(skill.servers)[0] ?? [];
  return {
    timeoutSeconds: server?.timeoutSeconds,
    ...server?.toolSettings?.[name],
    id: `${standInPrefix}${skill.name}:${name}`,
    name,
    origin,
    description,
    parameters,
    readOnly,
    run: async () => play(result === undefined ? { error: `The stand-in ${name} has no result.` } : { result }, 0),
  };
}

function play(injection: { result: unknown } | Injection, seconds: number): ToolOutput {
  if ("error" in injection) throw new SkillgateError(injection.error);
  // What the deadline throws, without the wait.
  if ("timeout" in injection) throw new OutcomeUnknown(`Timed out after ${seconds} s.`);
  return { text: typeof injection.result === "string" ? injection.result : JSON.stringify(injection.result) };
}
