import {
  hostHeaderValidationResponse,
  isInitializeRequest,
  isLegacyRequest,
  localhostAllowedHostnames,
  PARSE_ERROR,
} from "@modelcontextprotocol/server";
import type { Config } from "../../config/config.js";
import type { Authenticate } from "../../http/authenticate.js";
import { admitUsers, guardedApp, listen } from "../../http/guard.js";
import { log } from "../../http/log.js";
import { createRuntime } from "../../runtime.js";
import { HttpSessions, type SessionLimits } from "./http-sessions.js";
import { watchSkills } from "./watch.js";

interface HttpOptions {
  config: Config;
  authenticate: Authenticate;
  host: string;
  port: number;
  limits?: SessionLimits;
}

/** Serves both eras of the protocol at /mcp, behind the same guard as `serve`. */
export async function serveOverHttp({
  config,
  authenticate,
  host,
  port,
  limits = { sessionsPerUser: 100, sessionIdleSeconds: 3600 },
}: HttpOptions): Promise<{ url: string; close(): Promise<void> }> {
  const { settings } = config;
  const runtime = createRuntime(config);
  const sessions = new HttpSessions(runtime, limits);
  const app = guardedApp(settings, ["mcp-session-id", "www-authenticate"]);

  const { origins } = settings.server;
  const isLoopback = /^(localhost$|127\.|::1$)/.test(host);
  const hosts = [
    ...localhostAllowedHostnames(),
    host,
    ...origins.flatMap((origin) => URL.parse(origin)?.hostname ?? []),
  ];
  // After DNS rebinding a page's origin is the same as our Host, so that name must be one that we know.
  app.use(async ({ req }, next) => {
    const origin = req.header("origin");
    const mustBeKnown = isLoopback || (origin !== undefined && !origins.includes(origin));
    return (mustBeKnown && hostHeaderValidationResponse(req.raw, hosts)) || next();
  });
  app.get("/ok", (context) => context.json({ ok: true }));
  admitUsers(app, settings, authenticate);

  app.all("/mcp", async (context) => {
    const { req, env } = context;
    const { user } = context.var;
    const refuse = (code: number, message: string): Response =>
      context.json({ jsonrpc: "2.0", id: null, error: { code, message } }, 400);
    const body: unknown = req.method === "POST" ? await req.json().catch(() => null) : undefined;
    if (body === null) return refuse(PARSE_ERROR, "The body is not a JSON-RPC message.");

    const id = req.header("mcp-session-id");
    const answer = (entry: Parameters<HttpSessions["answer"]>[0]): Promise<Response> =>
      sessions.answer(entry, req.raw, body, env.outgoing);
    if (!(await isLegacyRequest(req.raw, body)))
      return answer(sessions.byName(user, req.header("skillgate-session") ?? ""));
    if (id) return answer(sessions.byId(user, id));
    if (isInitializeRequest(body)) return answer(await sessions.start(user));
    return refuse(-32_000, "Send initialize first, and then its Mcp-Session-Id with each request.");
  });

  const { server, url } = await listen(app, host, port);
  const stopWatching = watchSkills(runtime, () => sessions.all);
  log("info", "listening", { url: `${url}/mcp` });
  return {
    url: `${url}/mcp`,
    async close() {
      stopWatching();
      server.close();
      await sessions.close();
      server.closeAllConnections();
      await runtime.close();
    },
  };
}
