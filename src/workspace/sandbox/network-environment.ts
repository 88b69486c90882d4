import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { isInside } from "../../util/paths.js";
import type { Command } from "./command.js";

const CERTIFICATE_VARIABLES = [
  ...["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"],
  ...["GIT_SSL_CAINFO", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "DENO_CERT", "NIX_SSL_CERT_FILE"],
];
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

/** Turns off the checks that would contact a registry although the command needs nothing from it. */
const QUIET = { npm_config_update_notifier: "false", PIP_DISABLE_PIP_VERSION_CHECK: "1", DO_NOT_TRACK: "1" };

/**
 * The command with what its programs need to get out: the certificates that this machine trusts, and our proxy at
 * `proxyPort`. Without a port, it gets the operator's own proxy settings.
 */
export function withNetworkEnvironment(command: Command, proxyPort?: number): Command {
  const certificates = CERTIFICATE_VARIABLES.flatMap((name) => {
    const path = process.env[name];
    // A command could replace a file in its workspace with a link to any other.
    return path && existsSync(path) && !isInside(command.workspace, resolve(path))
      ? [{ name, path: realpathSync(path) }]
      : [];
  });
  const proxies = PROXY_VARIABLES.flatMap((name) => {
    const ours = name === "NO_PROXY" ? "localhost,127.0.0.1,::1,0.0.0.0" : `http://127.0.0.1:${proxyPort}`;
    const value = proxyPort ? ours : (process.env[name] ?? process.env[name.toLowerCase()]);
    return value ? [name, name.toLowerCase()].map((spelling) => [spelling, value]) : [];
  });
  const paths = [...new Set(certificates.map(({ path }) => path))];
  return {
    ...command,
    proxyPort,
    mounts: [...paths.map((path) => ({ path, access: "read" as const })), ...(command.mounts ?? [])],
    env: {
      ...QUIET,
      ...Object.fromEntries([...certificates.map(({ name, path }) => [name, path]), ...proxies]),
      // Node's own fetch heeds a proxy only with this, from 22.21 on. Node 22 then warns at every start, and the
      // option that would silence that one warning keeps an older Node from starting.
      ...(proxies.length > 0 && { NODE_USE_ENV_PROXY: "1", NODE_NO_WARNINGS: "1" }),
      ...command.env,
    },
  };
}
