import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { z } from "zod";
import { UsageError } from "../util/errors.js";
import { isRecord } from "../util/json.js";
import { translateServer } from "./server-dialects.js";

const seconds = z.number().positive().max(86_400);
const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);

const hosts = z.array(
  z
    .string()
    .regex(
      /^(\*|(\*\.)?[\w.-]+(:\d+)?|\[[\da-f:]+\](:\d+)?)$/i,
      "Write a host such as pypi.org, *.example.com or 10.0.0.5:8080",
    ),
);
const names = z.array(z.string().min(1));

/** How one tool is run. A skill sets it in tools.ts or mcp.json, and the operator in `toolSettings`. */
export const toolPolicySchema = z.object({
  timeoutSeconds: seconds.optional(),
  /** Retries apply only to a tool that is read-only or idempotent. */
  retries: z.int().min(0).max(5).optional(),
  idempotent: z.boolean().optional(),
  /** A tool to call with the same arguments when this one has failed. */
  fallback: z.string().optional(),
  /** When all else has failed, a read-only tool's last result is given if it is no older than this. */
  lastGoodSeconds: z.number().positive().optional(),
  /** Tools that must have succeeded in the thread first. */
  after: z.union([z.string().transform((name) => [name]), names]).optional(),
});
const toolSettings = z.record(z.string(), toolPolicySchema.strict());

const serverFields = z.object({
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
  connectTimeoutSeconds: seconds.optional(),
  toolSettings: toolSettings.optional(),
  /** Wins over `includeTools`. */
  excludeTools: names.optional(),
  disabled: z.boolean().optional(),
  /** All users get one connection. Set it only for a server that keeps nothing between calls. */
  shared: z.boolean().optional(),
});

export const serverKeys = Object.keys(serverFields.shape);

/** One entry of an `mcp.json`, in our words or another client's. */
export const serverSchema = z.preprocess(
  (written: z.input<typeof serverFields>, context) => {
    if (!isRecord(written)) return written;
    const { entry, errors } = translateServer(written, serverKeys);
    for (const message of errors) context.addIssue({ code: "custom", message });
    return entry;
  },
  serverFields.refine((server) => server.disabled || !server.command !== !server.url, 'give either "command" or "url"'),
);

/** A model of an OpenAI-compatible endpoint: by default, of the one in the environment. */
const remoteModel = z.strictObject({
  model: z.string(),
  baseUrl: z.url().optional(),
  apiKeyVariable: z.string().optional(),
});

/** Further fields and headers for each request to a model. */
const requestBody = z.record(z.string(), z.json()).optional();
const requestHeaders = z.record(z.string(), z.string()).optional();
const fallbackModel = remoteModel.extend({ body: requestBody, headers: requestHeaders });

const settingsSchema = z.strictObject({
  /** Skill folders, in place of the default ones. A later folder wins a clash of names. */
  skills: z.array(z.string()).optional(),
  /** Where threads are kept. */
  home: z.string().optional(),
  /** Your own instructions, placed before the list of skills. */
  systemPrompt: z.string().optional(),
  /** Shared MCP servers. One connects when a skill that names it in `include_tools` is loaded. */
  mcpServers: z.record(z.string(), serverSchema).default({}),
  /** Settings for single skills, by skill name. */
  skillSettings: z
    .record(
      z.string(),
      // `hosts`, `network` and `env` are grants to sandboxed commands while the skill is loaded. `env` is also for its own code.
      z.strictObject({
        enabled: z.boolean().optional(),
        hosts: hosts.optional(),
        network: z.boolean().optional(),
        env: names.optional(),
      }),
    )
    .default({}),
  /** Settings for single tools, by tool name. */
  toolSettings: toolSettings.default({}),
  /** `deny` wins over `ask`, and `ask` over everything that allows. */
  approval: z.strictObject({ allow: names.default([]), ask: names.default([]), deny: names.default([]) }).prefault({}),
  sandbox: z
    .strictObject({
      timeoutSeconds: seconds.default(120),
      memoryMegabytes: z.int().positive().default(2048),
      /** The most disk space that one user's home for one skill may take. */
      homeMegabytes: z.int().positive().default(4096),
      hosts: hosts.default([]),
    })
    .prefault({}),
  toolTimeoutSeconds: seconds.default(60),
  /** Each report of progress restarts a call's timeout, until the call has run this long. */
  toolProgressSeconds: seconds.default(1800),
  /** The default is long enough for a first `npx` download. */
  connectTimeoutSeconds: seconds.default(100),
  /** An MCP server that has had no call for this long is closed until the next one. */
  idleSeconds: seconds.default(600),
  /** The most stdio servers that run at once, and the most sessions with remote ones, over all users. */
  maxLocalServers: z.int().positive().default(32),
  maxRemoteSessions: z.int().positive().default(500),
  modelRetries: z.int().min(0).max(10).default(3),
  /** The wait for a model's first output, and then between pieces of a stream. */
  modelTimeoutSeconds: seconds.default(300),
  modelStallSeconds: seconds.default(300),
  modelBody: requestBody,
  modelHeaders: requestHeaders,
  fallbackModel: z
    .union([fallbackModel, z.custom<BaseChatModel>((model) => typeof (model as BaseChatModel)?.invoke === "function")])
    .optional(),
  /** The most tokens that the list of skills may take up in a request. */
  catalogTokens: z.int().min(100).default(1100),
  /** Loads a skill before the first model call, when search is sure of it. */
  preload: z.boolean().default(false),
  /** Has the model choose one skill for each message, and shows it only that one. Default: on for the embedded model. */
  smallModel: z.boolean().optional(),
  embeddings: z.union([z.literal("local"), z.literal(false), remoteModel]).default("local"),
  /** With any role defined, an API user has only the skills of their roles. `users: ["*"]` is everyone. */
  roles: z.record(z.string(), z.strictObject({ skills: names.default([]), users: names.default([]) })).default({}),
  server: z
    .strictObject({
      /** Web origins that may call the API. */
      origins: names.default([]),
      workers: z.int().positive().default(100),
      bodyBytes: z
        .int()
        .positive()
        .default(2 * 1024 * 1024),
      inputCharacters: z.int().positive().default(500_000),
      requestsPerMinute: z.int().positive().default(12_000),
      runsPerUser: z.int().positive().default(500),
      drainSeconds: seconds.default(25),
      /** Threads untouched for this long are deleted. Default: never. */
      retentionDays: z.number().positive().optional(),
    })
    .prefault({}),
  log: z
    .strictObject({
      /** `false` writes no file. Events still reach clients. */
      enabled: z.boolean().default(true),
      megabytes: z.number().positive().default(50),
      files: z.int().min(2).default(10),
      /** How long `serve` keeps events in its database. */
      days: z.number().positive().default(90),
    })
    .prefault({}),
  contextTokens: z.int().min(512).optional(),
  /** Default: what LangChain knows of the model. */
  modelTakesImages: z.boolean().optional(),
  subagents: z
    .strictObject({
      /** Binds `delegate` in every thread, and not only when a loaded skill calls for it. */
      enabled: z.boolean().default(false),
      /** 0 turns sub-agents off, and 2 lets them delegate in turn. */
      maxDepth: z.int().min(0).max(3).default(1),
      maxPerTurn: z.int().positive().default(20),
      maxModelCalls: z.int().positive().default(50),
      timeoutSeconds: seconds.default(3600),
    })
    .prefault({}),
  maxModelCalls: z.int().positive().default(100),
});

export type FallbackModel = z.output<typeof fallbackModel>;
export type RemoteModel = z.output<typeof remoteModel>;
export type ServerConfig = z.output<typeof serverSchema>;
export type ToolPolicy = z.output<typeof toolPolicySchema>;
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
