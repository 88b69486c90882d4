import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { skillKey } from "../../catalog/names.js";
import type { Skill } from "../../catalog/skill.js";
import { metadataOf } from "../../context/message-metadata.js";
import type { Runtime } from "../../runtime.js";
import { builtInNamed } from "../../tools/builtin/index.js";
import type { Tool, ToolArguments } from "../../tools/tool.js";
import { boundState, nameTools } from "../../tools/tool-names.js";
import { messageOf } from "../../util/errors.js";

export interface UsedTools {
  /** For each call that succeeded, by its result: the name that its tool will have under the draft. */
  names: Map<BaseMessage, string>;
  /** What makes those tools available. */
  dependencies: string[];
  includeTools: string[];
  warnings: string[];
}

interface Call {
  result: ToolMessage;
  args: ToolArguments;
  /** The skills that were loaded then. */
  loaded: Skill[];
  tool?: Tool;
}

/** History records tools by name alone. To learn whose they are, this starts the thread's skills as a load would. */
export async function usedTools(runtime: Runtime, messages: BaseMessage[]): Promise<UsedTools> {
  const { catalog } = runtime;
  const warnings = new Set<string>();
  const toolsBySkill = new Map<Skill, Tool[] | undefined>();
  for (const name of new Set(messages.flatMap((message) => metadataOf(message).loaded ?? []))) {
    const skill = catalog.view.find(name);
    if (!skill)
      warnings.add(`The thread loaded "${name}", which is not among the skills here. Name its folder with --skills.`);
    else {
      const tools = await listTools(runtime, skill).catch((error) => {
        warnings.add(
          `The tools of "${name}" could not be listed, so the draft may depend on it needlessly. ${messageOf(error)}`,
        );
        return undefined;
      });
      toolsBySkill.set(skill, tools);
    }
  }

  const calls = successfulCalls(messages, toolsBySkill);
  const dependencies = new Set<Skill>();
  const includeTools = new Set<string>();
  for (const { result, args, loaded, tool } of calls) {
    const name = result.name ?? "";
    const unlisted = loaded.filter((skill) => !toolsBySkill.get(skill));
    if (tool) {
      const owner = loaded.find((skill) => toolsBySkill.get(skill)?.includes(tool)) as Skill;
      if (isOwn(tool, owner)) dependencies.add(owner);
      else includeTools.add(tool.origin);
    } else if (builtInNamed(name)) {
      if (name !== "read_file") includeTools.add(name);
      // A skill's files and scripts are in reach only while it is loaded.
      const folders = [...String(args.path ?? args.command).matchAll(/skills[\\/]([^\\/\s"']+)/g)];
      for (const skill of loaded) {
        if (folders.some(([, folder = ""]) => skillKey(folder) === skillKey(skill.name))) dependencies.add(skill);
      }
    } else if (loaded.some((skill) => skill.includeTools.includes(name))) includeTools.add(name);
    else if (unlisted.length) for (const skill of unlisted) dependencies.add(skill);
    else {
      includeTools.add(name);
      warnings.add(
        `No skill here has "${name}", so it is taken for the host's tool. Once the draft is in, only loading it unlocks that tool.`,
      );
    }
  }

  // A tool that was renamed to avoid a namesake may have its own name back.
  const brought = [...dependencies]
    .flatMap((skill) => catalog.view.loadOrder(skill))
    .flatMap((skill) => toolsBySkill.get(skill) ?? []);
  const renamed = nameTools([...brought, ...calls.flatMap(({ tool }) => tool ?? [])], boundState(new Map()));
  const nameOf = new Map([...renamed].map(([name, { id }]) => [id, name]));
  return {
    names: new Map(calls.map(({ result, tool }) => [result, nameOf.get(tool?.id ?? "") ?? result.name ?? ""])),
    dependencies: [...dependencies].map(({ name }) => skillKey(name)),
    includeTools: [...includeTools],
    warnings: [...warnings],
  };
}

async function listTools(runtime: Runtime, skill: Skill): Promise<Tool[]> {
  if (runtime.catalog.awaitsTrust(skill)) throw new Error("Its code is not trusted.");
  return runtime.skillCode.toolsOf(skill);
}

/** Otherwise it comes from one of the host's shared servers. */
function isOwn({ origin }: Tool, { name, servers, toolsModule }: Skill): boolean {
  return Object.hasOwn(servers, origin) || (origin === name && toolsModule !== undefined);
}

/** Goes through the loads and unloads again, since a name can mean different tools at different times. */
function successfulCalls(messages: BaseMessage[], toolsBySkill: Map<Skill, Tool[] | undefined>): Call[] {
  const calls: Call[] = [];
  let loaded: Skill[] = [];
  let bound = new Map<string, Tool>();
  let asked: { reply?: AIMessage; loaded: Skill[] } = { loaded };
  for (const message of messages) {
    if (AIMessage.isInstance(message)) {
      asked = { reply: message, loaded };
      bound = nameTools(
        loaded.flatMap((skill) => toolsBySkill.get(skill) ?? []),
        boundState(bound),
      );
    } else if (ToolMessage.isInstance(message) && message.status !== "error") {
      const { name = "", args = {} } = asked.reply?.tool_calls?.find(({ id }) => id === message.tool_call_id) ?? {};
      if (name === "unload_skill") loaded = loaded.filter((skill) => skillKey(skill.name) !== skillKey(args.name));
      if (name && !builtInNamed(name)?.managesSkills)
        calls.push({ result: message, args, loaded: asked.loaded, tool: bound.get(name) });
    }
    const added = (metadataOf(message).loaded ?? []).map(skillKey);
    loaded = [...loaded, ...[...toolsBySkill.keys()].filter((skill) => added.includes(skillKey(skill.name)))];
  }
  return calls;
}
