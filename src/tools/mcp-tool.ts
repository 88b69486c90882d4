import { ToolMessage } from "@langchain/core/messages";
import type { DynamicStructuredTool } from "@langchain/core/tools";
import { SkillgateError } from "../errors.js";
import { contentText } from "./langchain-output.js";
import type { JsonSchema, Tool } from "./tool.js";

// Our deadline aborts the call; this only keeps the client's own 60 s from coming first.
const clientTimeout = 2 ** 31 - 1;

export function mcpTool(
  tool: DynamicStructuredTool,
  server: { id: string; name: string; timeoutSeconds?: number },
): Tool {
  const annotations = tool.metadata?.annotations as { readOnlyHint?: boolean } | undefined;
  return {
    id: `${server.id}:${tool.name}`,
    name: tool.name,
    origin: server.name,
    description: tool.description,
    parameters: tool.schema as JsonSchema,
    readOnly: annotations?.readOnlyHint === true,
    timeoutSeconds: server.timeoutSeconds,
    async run(args, { callId, signal }) {
      // `func`, as `invoke` would hand the unredacted result to tracers and streams.
      const config = { signal, timeout: clientTimeout, toolCall: { id: callId } };
      const [content, artifacts] = await tool.func(args, undefined, config);
      if (ToolMessage.isInstance(content)) throw new SkillgateError(contentText(content.content));
      const structured = artifacts.find((artifact: { type: string }) => artifact.type === "mcp_structured_content");
      return { text: contentText(content) || JSON.stringify(structured?.data ?? null) };
    },
  };
}
