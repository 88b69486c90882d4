import { z } from "zod";
import type { Config } from "../../config/config.js";
import type { JsonSchema } from "../../util/json-schema.js";
import type { CallContext, CallScope, Situation, Tool, ToolOutput, ToolSource } from "../tool.js";

/** All that there is to say about a tool of skillgate's own. */
export interface BuiltInTool<Schema extends z.ZodObject = z.ZodObject>
  extends Pick<
    Tool,
    | "name"
    | "description"
    | "readOnly"
    | "idempotent"
    | "isParallel"
    | "readsWorkspace"
    | "aliases"
    | "managesSkills"
    | "isFromHost"
    | "restoresSecrets"
    | "givesWay"
    | "smallModelDescription"
  > {
  parameters: Schema;
  isBound(situation: Situation, config: Config): boolean;
  /** Without it, the tool has the deadline that all tools have. */
  timeoutSeconds?(config: Config): number;
  /** See `Tool.permissions`. */
  permissions?(args: z.output<Schema>, scope: CallScope, config: Config): string[];
  /** Gives a warning when no rule may stand in for a person's approval. */
  alwaysAsk?(config: Config): Promise<string | undefined>;
  run(args: z.output<Schema>, context: CallContext, config: Config): Promise<ToolOutput>;
}

/** Gives `run` the type of its arguments. */
export function builtInTool<Schema extends z.ZodObject>(declaration: BuiltInTool<Schema>): BuiltInTool {
  return declaration;
}

export function builtInSource(
  declarations: readonly BuiltInTool[],
  config: Config,
): Required<Pick<ToolSource, "commonTools">> {
  const entries = declarations.map(({ isBound, parameters, timeoutSeconds, permissions, alwaysAsk, run, ...facts }) => {
    const tool: Tool = {
      ...facts,
      id: facts.name,
      origin: "skillgate",
      isBuiltIn: true,
      parameters: shortJsonSchema(parameters),
      timeoutSeconds: timeoutSeconds?.(config),
      permissions: permissions && ((args, scope) => permissions(parameters.parse(args), scope, config)),
      alwaysAsk: alwaysAsk && (() => alwaysAsk(config)),
      run: (args, context) => run(parameters.parse(args), context, config),
    };
    return { tool, isBound };
  });
  return {
    commonTools: (situation) => entries.flatMap(({ tool, isBound }) => (isBound(situation, config) ? [tool] : [])),
  };
}

/** Every request pays for these schemas, so what zod adds by itself is left out. */
function shortJsonSchema(parameters: z.ZodObject): JsonSchema {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(parameters, {
    io: "input",
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return schema;
}
