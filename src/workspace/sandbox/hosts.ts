// A host is written as its name or address, with a port unless that is 80 or 443: "pypi.org", "10.0.0.5:8080".

/** Which hosts a command may reach. An entry is a host, "*.example.com" or "*". */
export interface HostGrants {
  /** The operator's. An exact name among them may lead to any address. */
  fromOperator: readonly string[];
  fromPerson: readonly string[];
  /** The person is a user of a server, and so cannot open the network that the server is in. */
  isPersonRemote: boolean;
  /** The person has said no to these, so they are refused without a question. */
  declined: readonly string[];
}

/** The addresses that a granted host may lead to: any, those of other machines, or only those of the internet. */
export type Reach = "any" | "private" | "public";

/** Why a connection was refused. Only `ungranted` is worth a question. */
export type Refusal = "ungranted" | "declined" | "address" | "chatter";

/** Hosts that one job needs together, and that are therefore one question. */
const GROUPS = [
  ["pypi.org", "files.pythonhosted.org"],
  ["registry.npmjs.org", "registry.yarnpkg.com"],
  ["registry.npmmirror.com", "cdn.npmmirror.com"],
  [
    ...["github.com", "api.github.com", "codeload.github.com", "raw.githubusercontent.com"],
    ...["objects.githubusercontent.com", "release-assets.githubusercontent.com"],
  ],
  ["crates.io", "index.crates.io", "static.crates.io"],
  ["proxy.golang.org", "sum.golang.org"],
  ["rubygems.org", "index.rubygems.org"],
  ["cdn.playwright.dev", "playwright.download.prss.microsoft.com"],
  ["fonts.googleapis.com", "fonts.gstatic.com"],
];

/** Update checks and telemetry, which no job needs. */
const CHATTER = [
  ...["update.googleapis.com", "clientservices.googleapis.com", "content-autofill.googleapis.com"],
  ...["optimizationguide-pa.googleapis.com", "*.gvt1.com", "*.gvt2.com", "*.clients.google.com", "mtalk.google.com"],
  ...["*.services.mozilla.com", "*.telemetry.mozilla.org", "detectportal.firefox.com", "update.libreoffice.org"],
  ...["telemetry.nextjs.org", "telemetry.astro.build", "bun.report"],
];

/** Chromium contacts these by itself when it starts. Another program that asks for one means it. */
const CHROMIUM_CHATTER =
  /^((www|accounts|clients\d*|dl|play)\.google\.com|(www|ssl|connectivitycheck)\.gstatic\.com|(safebrowsing|translate|[\w-]+-pa)\.googleapis\.com|(start\.)?duckduckgo\.com)$/;

export function hostOf(name: string, port: number): string {
  const bracketed = name.includes(":") ? `[${name}]` : name;
  return port === 80 || port === 443 ? bracketed : `${bracketed}:${port}`;
}

export function withCompanions(hosts: readonly string[]): string[] {
  return [...new Set(hosts.flatMap((host) => GROUPS.find((group) => group.includes(host)) ?? host))];
}

export function isChatter(host: string, userAgent = ""): boolean {
  const name = host.replace(/:\d+$/, "");
  return CHATTER.some((entry) => covers(entry, name)) || (userAgent.includes("Chrome/") && CHROMIUM_CHATTER.test(name));
}

/** How far the grants let a connection to this host go. It is undefined if none covers the host. */
export function reachOf(host: string, grants: HostGrants): Reach | undefined {
  const fromOperator = withCompanions(
    grants.fromOperator.map((entry) => entry.toLowerCase().replace(/:(80|443)$/, "")),
  );
  if (fromOperator.includes(host)) return "any";
  if (grants.fromPerson.includes(host)) {
    // Only the operator's own network can point a registry's name at a private address, as for a package cache.
    if (GROUPS.flat().includes(host)) return "any";
    return grants.isPersonRemote ? "public" : "private";
  }
  return fromOperator.some((entry) => covers(entry, host)) ? "public" : undefined;
}

function covers(entry: string, host: string): boolean {
  if (entry === "*") return !/:\d+$/.test(host);
  return entry.startsWith("*.") ? host.endsWith(entry.slice(1)) : entry === host;
}
