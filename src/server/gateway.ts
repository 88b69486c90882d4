import type { Context } from "hono";
import { rolesOf } from "../config/caller.js";
import type { Settings } from "../config/settings.js";
import type { Authenticate, User } from "../http/authenticate.js";
import { admitUsers, type GuardedApp, guardedApp } from "../http/guard.js";
import type { Metrics } from "./metrics.js";
import type { Backend } from "./runs/active-run.js";
import { type AuthContext, firstOr404, refuseBadData } from "./storage/api.js";
import { ownThread } from "./storage/threads.js";

interface GatewayOptions {
  settings: Settings;
  backend: Backend;
  metrics: Metrics;
  authenticate: Authenticate;
  /** The official server's routes. */
  forward(request: Request): Promise<Response>;
  isDraining(): boolean;
}

const uuid = "{[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}}";
const MAX_RUNS_IN_BATCH = 100;
// These official routes are refused: they keep state in one process or a local file, would wipe the database, or work
// only on LangGraph's platform.
const unsupported = [
  "/store/*",
  "/internal/*",
  "/runs/crons/*",
  "/threads/:id/runs/crons",
  "/threads/:id/commands",
  "/threads/:id/stream/*",
  "/threads/prune",
  "/runs/cancel",
];

/**
 * Builds the app that every request passes before the official routes. It checks the origin, the user and the limits.
 */
export function createGateway({
  settings,
  backend,
  metrics,
  authenticate,
  forward,
  isDraining,
}: GatewayOptions): GuardedApp {
  const app = guardedApp(settings, ["content-location", "x-pagination-total", "x-pagination-next"]);
  const authOf = (user: User): AuthContext => ({ user, scopes: [] }) as unknown as AuthContext;

  app.get("/ok", async (context) => {
    if (!context.req.query("check_db")) return context.json({ ok: true });
    const [database] = await Promise.allSettled([backend.database.pool.query("SELECT 1")]);
    const ok = database.status === "fulfilled" && !isDraining();
    return context.json({ ok }, ok ? 200 : 503);
  });
  admitUsers(app, settings, authenticate);

  app.get("/metrics", async (context) => {
    // Metrics contain the names of skills, which roles may hide from a user.
    const isAllowed =
      Object.keys(settings.roles).length === 0 || rolesOf(context.var.user, settings).includes("operator");
    if (!isAllowed) return context.text('Metrics are for the role "operator".', 403);
    return context.text(await metrics.registry.metrics(), 200, { "content-type": metrics.registry.contentType });
  });
  app.get(`/threads/:id${uuid}/files`, async (context) => {
    const { thread_id } = await ownThread(
      backend.database.query,
      context.req.param("id") ?? "",
      authOf(context.var.user),
    );
    const path = context.req.query("path");
    if (path === undefined) return context.json(await backend.files.list(thread_id));
    const content = firstOr404([await backend.files.read(thread_id, path).catch(refuseBadData)], "File") as Buffer;
    return context.body(new Uint8Array(content), 200, {
      "content-type": "application/octet-stream",
      "content-disposition": "attachment",
    });
  });
  app.post("/runs/batch", async (context, next) => {
    // The official route refuses a body that is not JSON.
    const runs = await context.req.raw
      .clone()
      .json()
      .catch(() => []);
    const isTooLong = Array.isArray(runs) && runs.length > MAX_RUNS_IN_BATCH;
    return isTooLong ? context.text(`A batch may have ${MAX_RUNS_IN_BATCH} runs.`, 413) : next();
  });
  const refuse =
    (status: 404 | 501) =>
    (context: Context): Response =>
      context.text(`skillgate serve does not support ${context.req.path}.`, status);
  // `useStream` asks for this, and only a 404 tells it to do without, as it does under `langgraphjs dev`.
  app.get("/threads/:id/stream", refuse(404));
  for (const path of unsupported) app.all(path, refuse(501));

  app.all("*", async ({ req: { raw } }) => {
    const response = await backend.credentials.during(raw, () => forward(raw));
    // The official routes would allow every origin.
    for (const name of [...response.headers.keys()])
      if (name.startsWith("access-control-")) response.headers.delete(name);
    return response;
  });
  return app;
}
