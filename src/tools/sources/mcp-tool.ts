import type { ServerConfig } from "../../config/settings.js";
import { ConnectionLost, type Requester } from "../../mcp-client/call.js";
import type { Connection } from "../../mcp-client/connection.js";
import type { ListedTool } from "../../mcp-client/list-tools.js";
import type { Emit } from "../../telemetry/events.js";
import type { Secrets } from "../../telemetry/secrets.js";
import { messageOf, SkillgateError } from "../../util/errors.js";
import { OutcomeUnknown } from "../pipeline/call-errors.js";
import type { Attachment, Tool, ToolArguments, ToolOutput } from "../tool.js";
import { withElicitation } from "./elicitation.js";
import { fromContent } from "./langchain-output.js";
import { namesWorkspace, withFullPaths } from "./path-arguments.js";

export interface Server {
  /** Names the entry that declares the server. */
  id: string;
  /** A hash of its resolved address. */
  endpoint: string;
  name: string;
  config: ServerConfig;
  connection: Connection;
  secrets: Secrets;
}

export function mcpTool(listed: ListedTool, server: Server): Tool {
  return {
    ...server.secrets.redactData(listed),
    timeoutSeconds: server.config.timeoutSeconds,
    ...server.config.toolSettings?.[listed.name],
    id: `${server.id}:${listed.name}`,
    endpoint: `${server.endpoint}:${listed.name}`,
    origin: server.name,
    async run(given, context) {
      const args = server.config.command
        ? withFullPaths(given, context.workspace, namesWorkspace(server.config))
        : given;
      // `this` has the operator's settings too.
      const isRepeatable = this.readOnly === true || this.idempotent === true;
      return withElicitation(server.name, context, (signal, elicit, onProgress) =>
        call(listed, server, args, { thread: context.thread, signal, elicit, isRepeatable, onProgress }, context.emit),
      );
    },
  };
}

async function call(
  tool: ListedTool,
  server: Server,
  args: ToolArguments,
  requester: Requester,
  emit: Emit,
): Promise<ToolOutput> {
  const { name, connection, secrets } = server;
  const result = await connection.call(tool.name, args, requester).catch((error: unknown) => {
    const message = secrets.redact(`MCP server "${name}": ${messageOf(error)}`);
    throw error instanceof ConnectionLost && error.mayHaveRun
      ? new OutcomeUnknown(message)
      : new SkillgateError(message);
  });
  const { text: written, attachments } = fromContent(result.content);
  for (const text of result.forUser) emit({ type: "notice", message: secrets.redact(`${name}: ${text}`) });
  // Some servers repeat an image's bytes in their data.
  const withoutFiles = (_key: string, value: unknown): unknown =>
    value && attachments?.some(({ data }) => data === value) ? "[the attached file]" : value;
  const parts = [
    written,
    JSON.stringify(result.structuredContent, withoutFiles),
    result.forUser.length > 0 && "[The server marked a part of this result for the user alone, who was shown it.]",
  ];
  const text = secrets.redact(parts.filter(Boolean).join("\n"));
  if (result.isError) throw new SkillgateError(text);
  return {
    text,
    attachments: attachments?.map((attachment) => redactBytes(attachment, secrets)),
  };
}

/** A server may send any file as binary, its own settings included. Latin-1 keeps every other byte as it is. */
function redactBytes({ mimeType, data }: Attachment, secrets: Secrets): Attachment {
  const bytes = secrets.redact(Buffer.from(data, "base64").toString("latin1"));
  return { mimeType, data: Buffer.from(bytes, "latin1").toString("base64") };
}
