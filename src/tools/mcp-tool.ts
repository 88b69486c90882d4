import { type MessageContent, ToolMessage } from "@langchain/core/messages";
import { SkillgateError } from "../errors.js";
import type { ServerTool } from "../mcp/pool.js";
import type { ServerConfig } from "../settings.js";
import { withElicitation } from "./elicitation.js";
import { fromContent } from "./langchain-output.js";
import type { Tool } from "./tool.js";

export function mcpTool({ call, ...tool }: ServerTool, server: ServerConfig & { id: string; name: string }): Tool {
  return {
    ...tool,
    timeoutSeconds: server.timeoutSeconds,
    ...server.toolSettings?.[tool.name],
    id: `${server.id}:${tool.name}`,
    origin: server.name,
    run: (args, context) =>
      withElicitation(server.name, context, async (signal, elicit) => {
        const [content, artifacts] = await call(args, { thread: context.thread, signal, elicit });
        if (ToolMessage.isInstance(content)) throw new SkillgateError(fromContent(content.content).text);
        const output = fromContent(content as MessageContent);
        const structured = (artifacts as { type: string; data: unknown }[]).find(
          ({ type }) => type === "mcp_structured_content",
        );
        return { ...output, text: output.text || (structured ? JSON.stringify(structured.data) : "") };
      }),
  };
}
