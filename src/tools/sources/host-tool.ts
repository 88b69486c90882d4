import type { StructuredToolInterface } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { isInteropZodSchema } from "@langchain/core/utils/types";
import type { Skill } from "../../catalog/skill.js";
import type { JsonSchema } from "../../util/json-schema.js";
import type { CallContext, Tool, ToolArguments, ToolSource } from "../tool.js";
import { fromLangChainOutput } from "./langchain-output.js";

/** How an adapter runs the host's tools. */
export interface HostRunner {
  invoke(tool: StructuredToolInterface, args: ToolArguments, context: CallContext): Promise<unknown>;
  /** The host's own agent decides which of its calls run side by side. */
  isScheduledByHost?: boolean;
}

const schemas = new WeakMap<StructuredToolInterface, JsonSchema>();
const lockedByCatalog = new WeakMap<readonly Skill[], Set<string>>();

/** The LangChain tools that the host passed in. Each is always bound, unless a skill names it in `include_tools`. */
export function hostSource(given: readonly StructuredToolInterface[], runner: HostRunner): ToolSource {
  const tools = given.map((tool) => hostTool(tool, runner));
  return {
    // A role that hides a skill must not unlock that skill's tools, so all skills count here.
    commonTools: ({ allSkills }) => tools.filter(({ name }) => !lockedNames(allSkills).has(name)),
    toolsOf: async (skill) => tools.filter(({ name }) => skill.includeTools.includes(name)),
  };
}

function lockedNames(skills: readonly Skill[]): Set<string> {
  const names = lockedByCatalog.get(skills) ?? new Set(skills.flatMap((skill) => skill.includeTools));
  lockedByCatalog.set(skills, names);
  return names;
}

function hostTool(tool: StructuredToolInterface, { invoke, isScheduledByHost }: HostRunner): Tool {
  const { name, description } = tool;
  return {
    id: `host:${name}`,
    name,
    origin: "host",
    isFromHost: true,
    isScheduledByHost,
    description,
    parameters: schemas.get(tool) ?? convertSchema(tool),
    readOnly: (tool as { metadata?: { readOnly?: unknown } }).metadata?.readOnly === true,
    run: async (args, context) => fromLangChainOutput(await invoke(tool, args, context)),
  };
}

function convertSchema(tool: StructuredToolInterface): JsonSchema {
  // As input, a field with a default is optional.
  const converted = isInteropZodSchema(tool.schema) ? toJsonSchema(tool.schema, { io: "input" }) : tool.schema;
  const { $schema: _dialect, ...schema } = converted as JsonSchema;
  schemas.set(tool, schema);
  return schema;
}
