import { resolve } from "node:path";
import { unescape as decode } from "node:querystring";
import type { Caller } from "../config/caller.js";
import type { Environment } from "../config/config.js";
import type { ServerConfig } from "../config/settings.js";
import type { Secrets } from "../telemetry/secrets.js";
import { SkillgateError } from "../util/errors.js";
import { WORKSPACE_VARIABLE, withPaths } from "./path-variables.js";

/** Everything that decides which connection a server entry means, with its variables filled in. */
export type ServerAddress =
  | { kind: "stdio"; command: string; args: string[]; env: Record<string, string>; cwd: string }
  | { kind: "http" | "sse"; url: string; headers: Record<string, string> };

const variable = /\$\{(\w+)(?::-([^}]*))?\}/g;

const userVariable = /\$\{user\.(\w+)\}/g;

/** Whether the server is reached with each caller's own credential. */
export function isPersonal({ headers }: ServerConfig): boolean {
  return Object.values(headers).some((value) => value.includes("${user."));
}

/** Fills in `${user.NAME}`: an API user's credential, or for the operator the variable NAME. Only headers can have one. */
export function withCredentials(
  address: ServerAddress,
  caller: Caller | undefined,
  env: Environment,
  secrets: Secrets,
): ServerAddress {
  if (address.kind === "stdio") return address;
  const fill = (_match: string, name: string): string => {
    const value = caller ? caller.credentials[name.toLowerCase()] : env[name];
    const source = caller
      ? `Send the header skillgate-credential-${name.toLowerCase().replaceAll("_", "-")}`
      : `Set ${name}`;
    if (typeof value !== "string") throw new SkillgateError(`it needs your own credential. ${source}.`);
    secrets.addSetting("token", value);
    return value;
  };
  const headers = Object.entries(address.headers).map(([name, value]) => [name, value.replace(userVariable, fill)]);
  return { ...address, headers: Object.fromEntries(headers) };
}

/** The variables that a server needs and that have neither a value nor a default. */
export function unsetVariables(server: ServerConfig, env: Environment): string[] {
  const unset = [...JSON.stringify(withPaths(server, ".")).matchAll(variable)].flatMap(([, name = "", fallback]) =>
    env[name] || name === WORKSPACE_VARIABLE || fallback !== undefined ? [] : [name],
  );
  return [...new Set(unset)];
}

export function resolveServer(
  written: ServerConfig,
  folder: string,
  env: Environment,
  secrets: Secrets,
): ServerAddress {
  const server = withPaths(written, folder);
  const unset = unsetVariables(server, env);
  if (unset.length) throw new SkillgateError(`${unset.join(", ")} must be set, in the environment or in .env.`);

  const fill = (template: string, isUrl = false): string =>
    template.replace(variable, (_match, name: string, fallback: string, at: number) => {
      const value = env[name];
      if (!value) return fallback;
      secrets.addSetting(name, value);
      return isUrl && template.slice(0, at).includes("?") ? encodeURIComponent(value) : value;
    });
  const fillSecrets = (templates: Record<string, string>): Record<string, string> => {
    const values = Object.fromEntries(Object.entries(templates).map(([name, value]) => [name, fill(value)]));
    for (const [name, value] of Object.entries(values)) secrets.addSetting(name, value);
    return values;
  };

  if (server.command) {
    const args = server.args.map((arg) => fill(arg));
    secrets.addArguments(args);
    return {
      kind: "stdio",
      command: fill(server.command),
      args,
      env: fillSecrets(server.env),
      cwd: resolve(folder, fill(server.cwd ?? ".")),
    };
  }
  const url = fill(server.url ?? "", true).trim();
  secrets.addUrl(url);
  const parsed = URL.parse(url);
  if (!parsed?.protocol.startsWith("http")) {
    throw new SkillgateError(`its url (${secrets.redact(server.url ?? "")}) must start with http:// or https://.`);
  }
  const declared = server.type ?? server.transport;
  const isSse = declared ? declared === "sse" : parsed.pathname.endsWith("/sse");
  const headers = fillSecrets(server.headers);
  if (parsed.username || parsed.password) {
    // fetch refuses a URL with a login in it.
    const login = Buffer.from(`${decode(parsed.username)}:${decode(parsed.password)}`).toString("base64");
    secrets.addSetting("authorization", login);
    if (!Object.keys(headers).some((name) => /^authorization$/i.test(name))) headers.Authorization = `Basic ${login}`;
    parsed.username = "";
    parsed.password = "";
  }
  return { kind: isSse ? "sse" : "http", url: parsed.href, headers };
}
