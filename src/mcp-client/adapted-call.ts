import type { DynamicStructuredTool } from "@langchain/core/tools";
import type { CallToolResult } from "@modelcontextprotocol/client";

/** What @langchain/mcp-adapters makes of a result: content, or a failed ToolMessage; and artifacts. */
type Adapted = [content: unknown, artifacts: { type: string; data: unknown }[]];

/** Runs a call through the adapter, over a facade: the adapter's own client would stay dead once its server had died. */
export async function adaptedCall(
  server: string,
  name: string,
  callTool: () => Promise<CallToolResult>,
): Promise<Adapted> {
  const { loadMcpTools, ToolException } = await import("@langchain/mcp-adapters");
  const facade = {
    getProtocolEra: () => "legacy",
    // The arguments have been checked already, and the connection speaks the protocol.
    listTools: async () => ({ tools: [{ name, inputSchema: { type: "object" } }] }),
    callTool,
  };
  const [tool] = await loadMcpTools(server, facade as never, { outputHandling: "content", elicitation: false });
  try {
    // `func`, as `invoke` would hand the unredacted result to tracers and streams.
    return (await (tool as DynamicStructuredTool).func({}, undefined, {
      toolCall: { id: "call" },
    } as never)) as Adapted;
  } catch (error) {
    throw error instanceof ToolException ? (error.cause ?? error) : error;
  }
}
