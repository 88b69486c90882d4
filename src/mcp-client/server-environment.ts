import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";

/** What npx and uvx need behind a proxy or a mirror, and what decides how a program reads text. */
const passedOn = new RegExp(
  `^(${[
    "(https?|all|no)_proxy",
    "node_use_env_proxy",
    "node_extra_ca_certs",
    "ssl_cert_(file|dir)",
    "(requests|curl)_ca_bundle",
    "npm_config_(registry|cafile|cache|proxy|https_proxy|noproxy)",
    "(pip|uv)_(extra_)?index_url",
    "pip_(cert|trusted_host)",
    "uv_(index|default_index|native_tls|insecure_host|cache_dir|python_install_mirror)",
    "lang|lc_all|lc_ctype|tz|tmp|tmpdir",
  ].join("|")})$`,
  "i",
);
/** A login, a query, or a token in a URL's path. */
const credential = /[@?]|:\/\/.*\/(?=[\w-]*\d)[\w-]{16,}/;

/** From the real environment, never `.env`: a folder's file must not choose the registry that code comes from. */
export function serverEnvironment(own: Record<string, string>): NodeJS.ProcessEnv {
  const network = Object.entries(process.env).filter(
    ([name, value]) => passedOn.test(name) && !credential.test(value ?? ""),
  );
  const entries = [...Object.entries(getDefaultEnvironment()), ...network, ...Object.entries(own)];
  // On Windows, `Path` must replace `PATH`.
  const isWindows = process.platform === "win32";
  return Object.fromEntries(entries.map(([name, value]) => [isWindows ? name.toUpperCase() : name, value]));
}
