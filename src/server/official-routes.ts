import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Ops } from "@langchain/langgraph-api/storage";
import type { Auth } from "@langchain/langgraph-sdk/auth";
import { getLogger } from "@langchain/langgraph-sdk/logging";
import type { SkillAgent } from "../adapters/graph/skill-agent.js";
import { officialFetch } from "./official-fetch.js";

interface WinstonLogger {
  level: string;
  levels: object;
  transports: { stderrLevels: object }[];
}

/** The official server imports its graph and its auth handler from a file, so it is given one that re-exports these. */
export let graph: SkillAgent;
export let auth: Auth;

/** Starts the official server's workers on our storage, and gives its routes as a function. */
export async function startOfficialRoutes(options: {
  agent: SkillAgent;
  auth: Auth;
  ops: Ops;
  folder: string;
  workers: number;
}): Promise<(request: Request) => Promise<Response>> {
  const { agent, ops, folder, workers } = options;
  // The server sets its own file checkpointer on every graph, and nothing would then reach PostgreSQL.
  const { checkpointer } = agent;
  graph = Object.defineProperty(agent, "checkpointer", { get: () => checkpointer, set: () => {}, enumerable: true });
  auth = options.auth;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(join(folder, "entry.mjs"), `export { graph, auth } from ${JSON.stringify(import.meta.url)};`);

  process.env.LOG_JSON = "true";
  // At every start it warns of outdated packages, because it fails to read their versions.
  const level = process.env.LOG_LEVEL ?? "warn";
  process.env.LOG_LEVEL = "error";
  const { startServer } = await import("@langchain/langgraph-api/server");
  const { cleanup } = await startServer(
    {
      host: "127.0.0.1",
      port: 0,
      nWorkers: workers,
      cwd: folder,
      graphs: { agent: "entry.mjs:graph" },
      auth: { path: "entry.mjs:auth", disable_studio_auth: true },
    },
    { ops },
  );
  // This closes only its own listener: requests come through our gateway.
  await cleanup();
  // Its log goes to standard error, like ours.
  const logger = getLogger() as unknown as WinstonLogger;
  logger.level = level;
  for (const transport of logger.transports)
    transport.stderrLevels = Object.fromEntries(Object.keys(logger.levels).map((name) => [name, true]));
  return officialFetch();
}
