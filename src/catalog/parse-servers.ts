import { z } from "zod";
import { describeIssues, type ServerConfig, serverSchema } from "../config/settings.js";
import { SkillgateError } from "../util/errors.js";

const serversSchema = z.record(z.string(), serverSchema);

/** Reads an mcp.json, with or without an outer "mcpServers". */
export function parseServers(text: string): Record<string, ServerConfig> {
  const json = JSON.parse(text);
  const servers = serversSchema.safeParse(json?.mcpServers ?? json);
  if (!servers.success) throw new SkillgateError(describeIssues(servers.error));
  return servers.data;
}
