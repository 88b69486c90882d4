import type { Auth } from "@langchain/langgraph-sdk/auth";
import { loadConfig } from "../config/config.js";
import { authenticator, createAuth } from "../http/authenticate.js";

// `langgraphjs dev` sets both variables. Anywhere else, a server with no keys lets nobody in.
const isDevelopment =
  process.env.NODE_ENV === "development" &&
  Boolean(process.env.LANGGRAPH_API_URL) &&
  /langgraph-api.dist.cli/.test(process.argv[1] ?? "");

/** `auth.path` in langgraph.json points here. */
export const auth: Auth = createAuth(authenticator(loadConfig().env), isDevelopment);
