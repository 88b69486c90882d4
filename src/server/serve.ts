// server/ is `skillgate serve`: LangGraph's HTTP API on PostgreSQL, for any number of replicas. A request passes
// gateway.ts and then LangGraph's own routes, which call runs/ and storage/. This file connects those parts.

import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { getConfig } from "@langchain/langgraph";
import type { Ops, ThreadsRepo } from "@langchain/langgraph-api/storage";
import { createSkillAgent } from "../adapters/graph/skill-agent.js";
import type { Config } from "../config/config.js";
import type { SettingsInput } from "../config/settings.js";
import { type Authenticate, createAuth } from "../http/authenticate.js";
import { Credentials } from "../http/credentials.js";
import { listen } from "../http/guard.js";
import { log } from "../http/log.js";
import type { AgentEvent } from "../telemetry/events.js";
import { EventLog } from "../telemetry/log.js";
import { splitEvent } from "../telemetry/seal-event.js";
import { causesOf, messageOf, SkillgateError } from "../util/errors.js";
import { createGateway } from "./gateway.js";
import { Metrics } from "./metrics.js";
import { startOfficialRoutes } from "./official-routes.js";
import type { Backend } from "./runs/active-run.js";
import { Dispatcher } from "./runs/dispatcher.js";
import { RunQueue } from "./runs/queue.js";
import { Runs } from "./runs/runs.js";
import { Assistants } from "./storage/assistants.js";
import { Checkpointer } from "./storage/checkpointer.js";
import { Database } from "./storage/database.js";
import { storeEvents } from "./storage/event-store.js";
import { deleteExpired } from "./storage/housekeeping.js";
import { migrate } from "./storage/migrations.js";
import { Signals } from "./storage/signals.js";
import { ThreadStates } from "./storage/thread-states.js";
import { Threads } from "./storage/threads.js";
import { MAX_FILE_BYTES, WorkspaceFiles } from "./storage/workspace-files.js";

export interface ServeOptions {
  config: Config;
  settings: SettingsInput;
  databaseUrl: string;
  authenticate: Authenticate;
  host: string;
  port: number;
}

const HOUSEKEEPING_INTERVAL_MILLISECONDS = 60_000;

/** Starts one replica. Returns the function that shuts it down, after letting its runs finish. */
export async function serve({
  config,
  settings,
  databaseUrl,
  authenticate,
  host,
  port,
}: ServeOptions): Promise<() => Promise<void>> {
  const limits = config.settings.server;
  const database = new Database(databaseUrl);
  await database.pool.query("SELECT 1").catch((error) => {
    const { message, code } = causesOf(error).at(-1) as NodeJS.ErrnoException;
    throw new SkillgateError(`Cannot reach the database at DATABASE_URL: ${message || code}`);
  });
  const checkpointer = new Checkpointer(databaseUrl);
  const queue = new RunQueue(databaseUrl);
  await migrate(database, () => checkpointer.setup().then(() => queue.start()));

  const metrics: Metrics = new Metrics(() => dispatcher.active.size);
  const events = new EventLog((batch) => storeEvents(database, batch));
  const onEvent = (event: AgentEvent): void => {
    metrics.countEvent(event);
    if (config.settings.log.enabled) events.add(event);
    const { run_id, thread_id } = getConfig()?.configurable ?? {};
    // Requests, arguments and results are the users' own data, so the operational log leaves them out.
    const { type, time, thread, v, ...fields } = "message" in event ? event : splitEvent(event).figures;
    if (type !== "tool_started" && type !== "tool_progress") log("info", event.type, { run_id, thread_id, ...fields });
  };
  // Copies of threads' files are kept apart from the terminal's workspaces, since housekeeping deletes them.
  const folder = join(config.home, "server");
  const agent = await createSkillAgent({
    ...settings,
    log: { enabled: false },
    checkpointer,
    onEvent,
    // No user of the API may reach a folder of the operator's.
    dir: undefined,
    workspaceHome: folder,
    eventDatabase: databaseUrl,
    maxFileBytes: MAX_FILE_BYTES,
  });
  const signals = new Signals(databaseUrl);
  const files = new WorkspaceFiles(database, folder);
  const backend: Backend = {
    database,
    signals,
    queue,
    files,
    agent,
    credentials: new Credentials(config.env.SKILLGATE_SECRET),
  };
  const dispatcher = new Dispatcher(backend, (status, seconds) => metrics.countRun(status, seconds));
  checkpointer.beforeWrite = (runId) => dispatcher.beforeWrite(runId);

  const ops = createOps(backend, dispatcher, config);
  const forward = await startOfficialRoutes({
    agent,
    auth: createAuth(authenticate, false),
    ops,
    folder,
    workers: limits.workers,
  });
  let isDraining = false;
  const gateway = createGateway({
    settings: config.settings,
    backend,
    metrics,
    authenticate,
    forward,
    isDraining: () => isDraining,
  });
  await signals.listen();
  const { server, url } = await listen(gateway, host, port);
  dispatcher.start();

  const warn = (error: unknown): void => log("warn", "housekeeping failed", { error: messageOf(error) });
  const cleanUp = (): Promise<void> =>
    deleteExpired(database, limits.retentionDays, config.settings.log.days)
      .then(() => files.dropDeleted())
      .catch(warn);
  const housekeeping = setInterval(cleanUp, HOUSEKEEPING_INTERVAL_MILLISECONDS);
  signals.on("deleted", () => files.dropDeleted().catch(warn));
  void cleanUp();
  log("info", "listening", { url });

  return async () => {
    isDraining = true;
    log("info", "draining", { runs: dispatcher.active.size });
    clearInterval(housekeeping);
    const closed = new Promise((resolve) => server.close(resolve));
    setInterval(() => server.closeIdleConnections(), 50).unref();
    // A client may be waiting here for a run that another replica holds.
    const answered = Promise.race([closed, setTimeout((limits.drainSeconds + 1) * 1000)]);
    await Promise.all([dispatcher.drain(limits.drainSeconds), answered]);
    await Promise.all([agent.close(), queue.stop(), signals.close(), events.flush()]);
  };
}

function createOps(backend: Backend, dispatcher: Dispatcher, { settings }: Config): Ops {
  const { database, agent } = backend;
  const assistants = new Assistants(database);
  const setStatus: ThreadsRepo["setStatus"] = async (thread, { checkpoint }) => {
    for (const active of dispatcher.active.values())
      if (active.thread === thread && !active.isLost) active.checkpoint = checkpoint;
  };
  return {
    assistants,
    threads: Object.assign(new Threads(database, new ThreadStates(database, agent)), { setStatus }),
    runs: new Runs(backend, dispatcher, assistants, settings.server),
    truncate: () => Promise.reject(new Error("Truncating is not supported.")),
  };
}
