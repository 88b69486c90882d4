import { createRequire } from "node:module";
import type { Dispatcher, EnvHttpProxyAgent } from "undici";

type Variables = Record<string, string | undefined>;

const loopback = /^(127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f\w\w:\w+\]|(.+\.)?localhost\.?)$/;
const dispatchers = new Map<string, Pick<Dispatcher, "dispatch">>();

/**
 * A `fetch` that heeds `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`, in either letter case, and reaches loopback
 * directly. With no proxy set it is the plain `fetch`, so a host's own global dispatcher applies.
 */
export function proxiedFetch(env: Variables = process.env, send: typeof fetch = fetch): typeof fetch {
  const read = (name: string): string => (env[name.toLowerCase()] || env[name] || "").trim();
  const [httpProxy, httpsProxy] = [read("HTTP_PROXY"), read("HTTPS_PROXY")].map(withScheme);
  if (!httpProxy && !httpsProxy) return send;
  const proxies = { httpProxy, httpsProxy, noProxy: read("NO_PROXY") };
  const key = JSON.stringify(proxies);
  if (!dispatchers.has(key)) dispatchers.set(key, createDispatcher(proxies));
  return (input, init) => send(input, { dispatcher: dispatchers.get(key) as never, ...init });
}

/** As with curl, a proxy may be given as `host:port`. */
function withScheme(address: string): string {
  return !address || address.includes("://") ? address : `http://${address}`;
}

function createDispatcher(proxies: EnvHttpProxyAgent.Options): Pick<Dispatcher, "dispatch"> {
  const undici = loadUndici();
  const direct = new undici.Agent();
  let proxied: EnvHttpProxyAgent | undefined;
  return {
    // The route is chosen here, and not once for each fetch, because a redirect may lead to another host.
    dispatch(request, handler) {
      if (loopback.test(new URL(request.origin as string).hostname)) return direct.dispatch(request, handler);
      // Plain HTTP is not tunnelled, since many proxies allow CONNECT only to port 443.
      proxied ??= new undici.EnvHttpProxyAgent({ ...proxies, proxyTunnel: false });
      return proxied.dispatch(request, handler);
    },
  };
}

/** As it loads, undici installs a global dispatcher over the one that Node's `fetch` uses, which may be a host's. */
function loadUndici(): typeof import("undici") {
  const slot = Symbol.for("undici.globalDispatcher.1");
  // Node fills the slot when its fetch classes are first used.
  new Headers();
  const dispatcher = Reflect.get(globalThis, slot);
  const undici = createRequire(import.meta.url)("undici");
  if (dispatcher) Reflect.set(globalThis, slot, dispatcher);
  return undici;
}
