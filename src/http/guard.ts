// http/ is what `serve` and `mcp --port` have in common: authentication, users' credentials, and limits on origin, rate
// and size. This file builds the guarded app that both start from.

import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { type HttpBindings, serve } from "@hono/node-server";
import { HTTPException as AuthFailure } from "@langchain/langgraph-sdk/auth";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { cors } from "hono/cors";
import { HTTPException } from "hono/http-exception";
import { RateLimiterMemory, type RateLimiterRes } from "rate-limiter-flexible";
import type { Settings } from "../config/settings.js";
import { messageOf } from "../util/errors.js";
import type { Authenticate, User } from "./authenticate.js";
import { log } from "./log.js";

export type GuardedApp = Hono<{ Bindings: HttpBindings; Variables: { user: User } }>;

/** Creates an app that refuses other web origins, and never shows an internal error to a client. */
export function guardedApp({ server: { origins } }: Settings, exposeHeaders: string[]): GuardedApp {
  const app: GuardedApp = new Hono();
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
  return app.use(cors({ origin: origins, exposeHeaders }));
}

/** Every route that is added after this needs a known user, within the limits on rate and size. */
export function admitUsers(app: GuardedApp, { server }: Settings, authenticate: Authenticate): void {
  const { bodyBytes, requestsPerMinute } = server;
  const limiter = new RateLimiterMemory({ points: requestsPerMinute, duration: 60 });
  app.use(async (context, next) => {
    const user = await authenticate(context.req.raw);
    if (!user)
      return context.text("Send a valid key as x-api-key, or a bearer token.", 401, { "www-authenticate": "Bearer" });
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
}

export async function listen(app: GuardedApp, host: string, port: number): Promise<{ server: Server; url: string }> {
  const server = serve({ fetch: app.fetch, hostname: host, port }) as Server;
  // This is longer than a load balancer's usual 60 s, so that it never reuses a connection just as we close it.
  server.keepAliveTimeout = 75_000;
  await once(server, "listening");
  const name = host.includes(":") ? `[${host}]` : host;
  return { server, url: `http://${name}:${(server.address() as AddressInfo).port}` };
}
