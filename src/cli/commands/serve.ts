import { once } from "node:events";
import { loadConfig } from "../../config/config.js";
import { authenticator, howToAuthenticate } from "../../http/authenticate.js";
import { messageOf, SkillgateError } from "../../util/errors.js";
import { portOf, requirePackages, requireTrustedSettings } from "../before-serving.js";
import { type GlobalOptions, settingsOf } from "../options.js";

const serverPackages = [
  "@langchain/langgraph-api",
  "@langchain/langgraph-checkpoint-postgres",
  "@hono/node-server",
  "pg",
  "pg-boss",
  "prom-client",
  "rate-limiter-flexible",
];
const howToStartDatabase = `serve needs PostgreSQL: set DATABASE_URL. To start one:
  docker run -d -p 127.0.0.1:5432:5432 -e POSTGRES_PASSWORD=secret postgres:17
  DATABASE_URL=postgres://postgres:secret@127.0.0.1:5432/postgres
For one developer, "npm run dev" needs no database.`;

export default async function serveCommand(options: GlobalOptions & { host: string; port: string }): Promise<void> {
  const port = portOf(options.port);
  const settings = settingsOf(options);
  const config = loadConfig(settings);
  requireTrustedSettings(config);
  const authenticate = authenticator(config.env);
  const databaseUrl = config.env.DATABASE_URL;
  if (!databaseUrl || !authenticate) {
    throw new SkillgateError(
      [!authenticate && `serve never runs open. ${howToAuthenticate}`, !databaseUrl && howToStartDatabase]
        .filter(Boolean)
        .join("\n"),
    );
  }
  requirePackages("serve", serverPackages);

  // The official server's workers never end, so neither would the process.
  try {
    const { serve } = await import("../../server/serve.js");
    const drain = await serve({ config, settings, databaseUrl, authenticate, host: options.host, port });
    await Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
    await drain();
    process.exit(0);
  } catch (error) {
    console.error(`skillgate: ${messageOf(error)}`);
    process.exit(1);
  }
}
