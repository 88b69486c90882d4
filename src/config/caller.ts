import type { Settings } from "./settings.js";

/** An authenticated user of the API. The operator, who runs skillgate, has no Caller. */
export interface Caller {
  identity: string;
  roles: string[];
  /** The values for `${user.NAME}` in mcp.json, by lower-case name. */
  credentials: Record<string, string>;
}

/**
 * The key of the credentials in `configurable`. They are wrapped in a function, so that storing or streaming a config
 * cannot write them out.
 */
export const credentialsKey = "__skillgate_credentials";

/** Reads what the server's auth handler put in the config. A server overwrites whatever a client sends there. */
export function callerOf(configurable: Record<string, unknown> = {}): Caller | undefined {
  const user = configurable.langgraph_auth_user as { identity: string; roles?: string[]; kind?: string } | undefined;
  if (!user || isOperator(user)) return undefined;
  const credentials = configurable[credentialsKey];
  return {
    identity: user.identity,
    roles: user.roles ?? [],
    credentials: typeof credentials === "function" ? credentials() : {},
  };
}

/** Studio's user has passed the platform's own login, or is the developer under `langgraphjs dev`. */
export function isOperator({ kind }: { kind?: unknown }): boolean {
  return kind === "StudioUser" || kind === "Developer";
}

export function rolesOf({ identity, roles }: Pick<Caller, "identity" | "roles">, settings: Settings): string[] {
  return Object.entries(settings.roles).flatMap(([name, { users }]) =>
    roles.includes(name) || users.includes(identity) || users.includes("*") ? [name] : [],
  );
}

/** The name patterns of the skills that the caller may use, or undefined if they may use all. */
export function allowedSkills(caller: Caller | undefined, settings: Settings): string[] | undefined {
  if (!caller || Object.keys(settings.roles).length === 0) return undefined;
  return rolesOf(caller, settings).flatMap((name) => settings.roles[name]?.skills ?? []);
}
