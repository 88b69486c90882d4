import { createHash } from "node:crypto";
import { Auth, HTTPException } from "@langchain/langgraph-sdk/auth";
import { createRemoteJWKSet, errors, jwtVerify } from "jose";
import { isOperator } from "../config/caller.js";
import type { Environment } from "../config/config.js";
import { messageOf, UsageError } from "../util/errors.js";
import { log } from "./log.js";

export interface User {
  identity: string;
  roles: string[];
}

export type Authenticate = (request: Request) => Promise<User | undefined>;

export const howToAuthenticate =
  "Set SKILLGATE_API_KEYS (user:key,…), or SKILLGATE_JWKS_URL and SKILLGATE_JWT_AUDIENCE.";

// Keys are looked up by their hash, so that timing reveals nothing about them.
const hashOf = (key: string): string => createHash("sha256").update(key).digest("hex");

/**
 * Builds the function that identifies a request's user. Returns undefined if neither API keys nor a JWKS URL is set.
 */
export function authenticator(env: Environment): Authenticate | undefined {
  const { SKILLGATE_JWKS_URL: jwksUrl, SKILLGATE_JWT_AUDIENCE: audience, SKILLGATE_JWT_ISSUER: issuer } = env;
  const users = parseKeys(env.SKILLGATE_API_KEYS ?? "");
  if (!jwksUrl && users.size === 0) return undefined;
  // Without an audience, a token that the provider issued for any other service would be accepted.
  if (jwksUrl && !audience) throw new UsageError("Set SKILLGATE_JWT_AUDIENCE beside SKILLGATE_JWKS_URL.");
  if (jwksUrl && !URL.canParse(jwksUrl)) throw new UsageError("SKILLGATE_JWKS_URL is not a URL.");
  const jwks = jwksUrl ? createRemoteJWKSet(new URL(jwksUrl)) : undefined;

  return async ({ headers }) => {
    const bearer = /^Bearer +(.+)$/i.exec(headers.get("authorization") ?? "")?.[1];
    const tokens = [headers.get("x-api-key"), bearer].filter((token): token is string => Boolean(token));
    const identity = tokens.map((token) => users.get(hashOf(token))).find(Boolean);
    if (identity) return { identity, roles: [] };
    const token = tokens.at(-1);
    if (!jwks || !token) return undefined;
    const verified = await jwtVerify(token, jwks, { audience, issuer, requiredClaims: ["sub", "exp"] }).catch(
      throwIfOutage,
    );
    const { sub, roles } = verified?.payload ?? {};
    if (!sub || typeof sub !== "string") return undefined;
    return { identity: sub, roles: [roles].flat().filter((role) => typeof role === "string") };
  };
}

/** Answers 503 if the JWKS cannot be read, because a 401 would make clients discard valid tokens. */
function throwIfOutage(error: unknown): undefined {
  const outages = [errors.JOSEError.code, errors.JWKSTimeout.code, errors.JWKSInvalid.code];
  if (error instanceof errors.JOSEError && !outages.includes(error.code)) return undefined;
  log("error", "cannot read the JWKS", { error: messageOf(error) });
  throw new HTTPException(503, { message: "The keys that check tokens cannot be read at present." });
}

function parseKeys(list: string): Map<string, string> {
  const users = new Map<string, string>();
  for (const [index, entry] of list
    .split(",")
    .filter((part) => part.trim())
    .entries()) {
    const [, user, key] = /^\s*([^:\s]+)\s*:\s*(\S+)\s*$/.exec(entry) ?? [];
    if (!user || !key) throw new UsageError(`Entry ${index + 1} of SKILLGATE_API_KEYS is not user:key.`);
    if (users.has(hashOf(key))) throw new UsageError(`Entry ${index + 1} of SKILLGATE_API_KEYS repeats a key.`);
    users.set(hashOf(key), user);
  }
  return users;
}

/** The handler for LangGraph's servers. `serve` uses its authentication, and enforces ownership in SQL. */
export function createAuth(authenticate: Authenticate | undefined, isDevelopment: boolean): Auth {
  const auth = new Auth().authenticate(async (request) => {
    if (!authenticate && isDevelopment) return { identity: "developer", kind: "Developer", permissions: [] };
    if (!authenticate) throw new HTTPException(401, { message: `Nobody can sign in yet. ${howToAuthenticate}` });
    const user = await authenticate(request);
    if (!user) throw new HTTPException(401, { message: "Send a valid key as x-api-key, or a bearer token." });
    return { ...user, permissions: [] };
  });
  return auth.on("*", ({ resource, action, user, value }) => {
    if (isOperator(user as { kind?: string })) return true;
    // A filter cannot say "mine or the graph's own", so users share that one assistant and make none.
    if (resource === "assistants") return action === "read" || action === "search";
    if (resource !== "threads") return false;
    const owner = { owner: user.identity };
    if (action !== "search" && "metadata" in value) Object.assign(value, { metadata: { ...value.metadata, ...owner } });
    return owner;
  }) as unknown as Auth;
}
