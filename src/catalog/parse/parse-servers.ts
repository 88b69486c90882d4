import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { z } from "zod";
import { cannotObey, mayRestrict, translateServer } from "../../config/server-dialects.js";
import { describeIssues, type ServerConfig, serverKeys, serverSchema } from "../../config/settings.js";
import { SkillgateError } from "../../util/errors.js";
import { isRecord } from "../../util/json.js";

const serversSchema = z.record(z.string(), serverSchema);
/** The keys under which clients list their servers. VS Code's settings nest two of them. */
const wrappers = ["mcpServers", "servers", "mcp_servers", "context_servers", "mcp"];
/** These only describe, so nobody expects them to have an effect. */
const remarks = /^(\$schema|[_$]?comment|\/\/.*|description|name|inputs|version|gallery)$/;

export interface ServersFile {
  /** Without those that are disabled. */
  servers: Record<string, ServerConfig>;
  warnings: string[];
}

/** Reads an mcp.json as any of the common clients writes it. */
export function parseServers(text: string): ServersFile {
  const ignored: string[] = [];
  const entries = unwrap(parseJsonWithComments(text), ignored);
  const parsed = serversSchema.safeParse(entries);
  if (!parsed.success) throw new SkillgateError(describeIssues(parsed.error));
  const enabled = Object.entries(parsed.data).filter(([, server]) => !server.disabled);
  for (const [name] of enabled) {
    const keys = translateServer(entries[name] as Record<string, unknown>, serverKeys).ignored;
    ignored.push(...keys.filter((key) => !remarks.test(key)).map((key) => `${name}.${key}`));
  }
  return {
    servers: Object.fromEntries(enabled),
    warnings: ignored.map((key) => `"${key}" is unknown to skillgate, and has no effect.`),
  };
}

export function parseJsonWithComments(text: string): Record<string, unknown> {
  const errors: ParseError[] = [];
  const json: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (first) {
    const line = text.slice(0, first.offset).split("\n").length;
    throw new SkillgateError(`It is not valid JSON: ${printParseErrorCode(first.error)} on line ${line}.`);
  }
  if (!isRecord(json)) throw new SkillgateError("It must be a JSON object.");
  return json;
}

/** Gives the servers by name, and adds the keys that stand beside them to `ignored`. */
function unwrap(json: Record<string, unknown>, ignored: string[]): Record<string, unknown> {
  // A file with no wrapper may call a server "mcp".
  const isWrapper = (key: string, value: unknown): value is Record<string, unknown> =>
    wrappers.includes(key) && isRecord(value) && Object.values(value).every((part) => typeof part === "object");
  const pairs = Object.entries(json).filter(([key, value]) => isRecord(value) || !remarks.test(key));
  if (!pairs.some(([key, value]) => key === "mcpServers" || isWrapper(key, value))) return Object.fromEntries(pairs);

  const servers: Record<string, unknown> = {};
  for (const [key, value] of pairs) {
    if (key === "mcpServers" && !isRecord(value))
      throw new SkillgateError('"mcpServers" must have the servers by name.');
    if (key === "mcpServers" || isWrapper(key, value)) {
      for (const [name, entry] of Object.entries(unwrap(value as Record<string, unknown>, ignored))) {
        if (Object.hasOwn(servers, name)) throw new SkillgateError(`The server "${name}" is given twice.`);
        if (Array.isArray(entry) && mayRestrict(name, entry)) throw new SkillgateError(cannotObey(`${key}.${name}`));
        servers[name] = entry;
      }
    } else if (mayRestrict(key, value)) throw new SkillgateError(cannotObey(key));
    else ignored.push(key);
  }
  return servers;
}
