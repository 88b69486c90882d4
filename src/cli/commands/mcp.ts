import { once } from "node:events";
import { loadConfig } from "../../config/config.js";
import { SkillgateError } from "../../util/errors.js";
import { portOf, requirePackages, requireTrustedSettings } from "../before-serving.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, settingsOf } from "../options.js";

export default async function mcp(options: GlobalOptions & { host: string; port?: string }): Promise<void> {
  // A client never shows us its user's request, so there is nothing to preload for.
  const config = loadConfig({ ...settingsOf(options), preload: false });
  if (options.port === undefined) {
    const { serveOverStdio } = await import("../../adapters/mcp/stdio.js");
    return withResource(serveOverStdio(config), ({ ended }) => ended);
  }
  const port = portOf(options.port);
  requireTrustedSettings(config);
  const { authenticator, howToAuthenticate } = await import("../../http/authenticate.js");
  const authenticate = authenticator(config.env);
  if (!authenticate) throw new SkillgateError(`mcp --port never runs open. ${howToAuthenticate}`);
  requirePackages("mcp --port", ["@hono/node-server", "rate-limiter-flexible"]);
  const { serveOverHttp } = await import("../../adapters/mcp/http.js");
  await withResource(await serveOverHttp({ config, authenticate, host: options.host, port }), async (_, signal) => {
    await once(signal, "abort");
  });
}
