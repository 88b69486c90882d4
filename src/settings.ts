import { z } from "zod";
import { UsageError } from "./errors.js";

const seconds = z.number().positive().max(86_400);
const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);

/** One entry of an `mcp.json`. Keys that other clients write are ignored. */
export const serverSchema = z
  .object({
    command: z.string().optional(),
    args: z.array(text).default([]),
    env: z.record(z.string(), text).default({}),
    cwd: z.string().optional(),
    url: z.string().optional(),
    headers: z.record(z.string(), text).default({}),
    type: z.string().optional(),
    transport: z.string().optional(),
    includeTools: z.array(z.string()).optional(),
    timeoutSeconds: seconds.optional(),
  })
  .refine((server) => !server.command !== !server.url, 'give either "command" or "url"');

const settingsSchema = z.strictObject({
  /** Skill folders, in place of the default ones. A later folder wins a clash of names. */
  skills: z.array(z.string()).optional(),
  /** Where threads are kept. */
  home: z.string().optional(),
  /** Your own instructions, placed before the list of skills. */
  systemPrompt: z.string().optional(),
  /** Shared MCP servers. One connects when a skill that names it in `include_tools` is loaded. */
  mcpServers: z.record(z.string(), serverSchema).default({}),
  /** By skill name. */
  skillSettings: z.record(z.string(), z.strictObject({ enabled: z.boolean().optional() })).default({}),
  toolTimeoutSeconds: seconds.default(60),
  /** Long enough for a first `npx` download. */
  connectTimeoutSeconds: seconds.default(100),
  maxModelCalls: z.int().positive().default(100),
});

export type ServerConfig = z.output<typeof serverSchema>;
export type Settings = z.output<typeof settingsSchema>;
export type SettingsInput = z.input<typeof settingsSchema>;

export function parseSettings(input: unknown, source: string): Settings {
  const parsed = settingsSchema.safeParse(input);
  if (!parsed.success) throw new UsageError(`Wrong ${source}: ${describeIssues(parsed.error)}`);
  return parsed.data;
}

export function describeIssues(error: z.ZodError): string {
  return error.issues.map(({ path, message }) => (path.length ? `${path.join(".")}: ${message}` : message)).join("; ");
}
