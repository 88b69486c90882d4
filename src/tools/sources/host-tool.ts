import type { RunnableConfig } from "@langchain/core/runnables";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { isInteropZodSchema } from "@langchain/core/utils/types";
import { getCurrentTaskInput } from "@langchain/langgraph";
import type { JsonSchema } from "../../util/json-schema.js";
import type { CallContext, Tool, ToolArguments } from "../tool.js";
import { fromLangChainOutput } from "./langchain-output.js";

type Invoke = (args: ToolArguments, context: CallContext) => Promise<unknown>;

const schemas = new WeakMap<StructuredToolInterface, JsonSchema>();

/** A LangChain tool that the host passed in. `invoke` lets `createAgent` run it through its own middleware. */
export function hostTool(tool: StructuredToolInterface, invoke?: Invoke): Tool {
  const { name, description } = tool;
  const direct: Invoke = (args, { callId, config, signal }) =>
    tool.invoke({ type: "tool_call", id: callId, name, args }, {
      ...config,
      signal,
      config,
      toolCallId: callId,
      state: getCurrentTaskInput(config),
    } as RunnableConfig);
  return {
    id: `host:${name}`,
    name,
    origin: "host",
    isFromHost: true,
    isScheduledByHost: invoke !== undefined,
    endsTurn: tool.returnDirect,
    description,
    parameters: schemas.get(tool) ?? convertSchema(tool),
    readOnly: (tool as { metadata?: { readOnly?: unknown } }).metadata?.readOnly === true,
    run: async (args, context) => fromLangChainOutput(await (invoke ?? direct)(args, context)),
  };
}

function convertSchema(tool: StructuredToolInterface): JsonSchema {
  // As input, a field with a default is optional.
  const converted = isInteropZodSchema(tool.schema) ? toJsonSchema(tool.schema, { io: "input" }) : tool.schema;
  const { $schema: _dialect, ...schema } = converted as JsonSchema;
  schemas.set(tool, schema);
  return schema;
}
