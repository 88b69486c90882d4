// The package's own entry point keeps one policy for the whole process, so its parts are imported one by one, and its
// version is pinned.
import { lookup as lookupByCallback } from "node:dns";
import { lookup } from "node:dns/promises";
import type { IncomingMessage, Server } from "node:http";
import { isIP, type LookupFunction } from "node:net";
import { createHttpProxyServer } from "@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js";
import {
  canonicalizeHost,
  isValidHost,
  resolveParentProxy,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import { createResolvedAddressGuard } from "@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js";
import { type HostGrants, hostOf, isChatter, type Reach, type Refusal, reachOf } from "./hosts.js";

const PRIVATE_RANGES = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7", "fec0::/10"];

// Every guard refuses loopback, link-local and cloud metadata addresses, and this machine's own.
const guards = {
  private: createResolvedAddressGuard(),
  public: createResolvedAddressGuard({ deniedResolvedAddresses: PRIVATE_RANGES }),
};

export function isPublicAddress(address: string): boolean {
  // The guard lets an address through that was asked for as such, so it is given a name.
  return guards.public.permits("name", address, 443);
}

/** An HTTP proxy that lets through only what is granted. It does not listen: hand it connections. */
export function createProxy(grants: HostGrants, onRefusal: (host: string, refusal: Refusal) => void): Server {
  const parentProxy = resolveParentProxy();
  const userAgents = new WeakMap<object, string | undefined>();

  const refusalOf = async (name: string, host: string, userAgent?: string): Promise<Refusal | undefined> => {
    const reach = reachOf(host, grants);
    if (!reach)
      return isChatter(host, userAgent) ? "chatter" : grants.declined.includes(host) ? "declined" : "ungranted";
    if (reach !== "public") return undefined;
    if (/(^|\.)localhost$/.test(name)) return "address";
    if (isIP(name)) return isPublicAddress(name) ? undefined : "address";
    // The operator's proxy resolves names itself, so this is the only check there, and an unknown name is left to it.
    const found = await lookup(name, { all: true }).catch(() => []);
    return found.every(({ address }) => isPublicAddress(address)) ? undefined : "address";
  };

  const guardedLookup =
    (port: number): LookupFunction =>
    (name, options, callback) => {
      const reach: Reach = reachOf(hostOf(name, port), grants) ?? "public";
      (reach === "any" ? lookupByCallback : guards[reach].lookupFor(port))(name, options, callback);
    };

  const proxy = createHttpProxyServer({
    parentProxy,
    // The address that this gives is the one that is connected to, so a name cannot change after the check.
    lookupFor: guardedLookup,
    async filter(port, requested, socket) {
      const name = isValidHost(requested) ? canonicalizeHost(requested) : undefined;
      if (!name) return false;
      const host = hostOf(name, port);
      const refusal = await refusalOf(name, host, userAgents.get(socket));
      if (refusal) onRefusal(host, refusal);
      return !refusal;
    },
  });
  const noteUserAgent = ({ socket, headers }: IncomingMessage): void =>
    void userAgents.set(socket, headers["user-agent"]);
  return proxy.prependListener("connect", noteUserAgent).prependListener("request", noteUserAgent);
}
