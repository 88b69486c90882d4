import { HTTPException as AuthFailure } from "@langchain/langgraph-sdk/auth";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { cors } from "hono/cors";
import { HTTPException } from "hono/http-exception";
import { RateLimiterMemory, type RateLimiterRes } from "rate-limiter-flexible";
import { rolesOf } from "../caller.js";
import { messageOf } from "../errors.js";
import type { Settings } from "../settings.js";
import type { Authenticate, User } from "./authenticate.js";
import { log } from "./log.js";
import type { Metrics } from "./metrics.js";
import type { Backend } from "./runs/finish-run.js";
import { type AuthContext, found, refuseBadData } from "./storage/api.js";
import { ownThread } from "./storage/threads.js";

interface FrontOptions {
  settings: Settings;
  backend: Backend;
  metrics: Metrics;
  authenticate: Authenticate;
  /** The official server's routes. */
  forward(request: Request): Promise<Response>;
  isDraining(): boolean;
}

const uuid = "{[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}}";
const mostRunsInBatch = 100;
// These keep their state in one process or in a local file, would wipe the database, or are the platform's alone.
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

/** What every request passes before the official routes: origin, authentication and limits. */
export function createFront({
  settings,
  backend,
  metrics,
  authenticate,
  forward,
  isDraining,
}: FrontOptions): Hono<{ Variables: { user: User } }> {
  const { origins, bodyBytes, requestsPerMinute } = settings.server;
  const limiter = new RateLimiterMemory({ points: requestsPerMinute, duration: 60 });
  const app = new Hono<{ Variables: { user: User } }>();
  const authOf = (user: User): AuthContext => ({ user, scopes: [] }) as unknown as AuthContext;

  app.onError((error, context) => {
    if (error instanceof HTTPException) return error.getResponse();
    if (error instanceof AuthFailure) return new Response(error.message, { status: error.status });
    log("error", "request failed", { path: context.req.path, error: messageOf(error) });
    return context.text("Internal Server Error", 500);
  });
  // CORS alone only hides the reply. Behind a proxy that adds the key, any web page could still start a run.
  app.use(async (context, next) => {
    const origin = context.req.header("origin");
    if (!origin || origins.includes(origin) || URL.parse(origin)?.host === context.req.header("host")) return next();
    return context.text("This origin is not among server.origins.", 403);
  });
  app.use(cors({ origin: origins, exposeHeaders: ["content-location", "x-pagination-total", "x-pagination-next"] }));
  app.get("/ok", async (context) => {
    if (!context.req.query("check_db")) return context.json({ ok: true });
    const [database] = await Promise.allSettled([backend.database.pool.query("SELECT 1")]);
    const ok = database.status === "fulfilled" && !isDraining();
    return context.json({ ok }, ok ? 200 : 503);
  });
  app.use(async (context, next) => {
    const user = await authenticate(context.req.raw);
    if (!user) return context.text("Send a valid key as x-api-key, or a bearer token.", 401);
    const refusal = await limiter.consume(user.identity).then(
      () => undefined,
      (state: RateLimiterRes) => state,
    );
    if (refusal) {
      const headers = { "retry-after": String(Math.ceil(refusal.msBeforeNext / 1000)) };
      return context.text(`The limit is ${requestsPerMinute} requests a minute.`, 429, headers);
    }
    context.set("user", user);
    return next();
  });
  app.use(
    bodyLimit({
      maxSize: bodyBytes,
      onError: (context) => context.text(`The body is larger than ${bodyBytes} bytes.`, 413),
    }),
  );

  app.get("/metrics", async (context) => {
    // They name skills, which roles may hide.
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
    const content = found([await backend.files.read(thread_id, path).catch(refuseBadData)], "File") as Buffer;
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
    const isTooLong = Array.isArray(runs) && runs.length > mostRunsInBatch;
    return isTooLong ? context.text(`A batch may have ${mostRunsInBatch} runs.`, 413) : next();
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
