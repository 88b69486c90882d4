// Each MCP client has its own words for a server's entry. This file translates them, and says what it cannot.

type Entry = Record<string, unknown>;

/** Other clients' keys, by the key of ours that means the same. */
const synonyms = {
  url: ["serverUrl", "httpUrl", "baseUrl"],
  env: ["environment"],
  headers: ["http_headers"],
  includeTools: ["include_tools", "allowedTools", "allowed_tools", "enabledTools", "enabled_tools", "tools"],
};
const denyLists = [
  "excludeTools",
  "exclude_tools",
  "disabledTools",
  "disabled_tools",
  "disallowedTools",
  "blockedTools",
];
const switches = ["enabled", "isActive"];

/** These give more than we would, so leaving them out is safe. */
const grants = ["autoApprove", "alwaysAllow"];
const restrictionWords =
  /allow|deny|denied|block|forbid|[ie][nx]clu|(dis|en)abl|hid(e|den)|only|restrict|sandbox|permi|polic|approv|confirm|filter|tools|(white|black)list|^ask/i;

const unsupportedKeys: Record<string, string> = {
  envFile: `Put the values in .env, and name each under "env" as \${NAME}.`,
  headersHelper: `Give the values under "headers" as \${NAME}.`,
};
const unknownVariable = /\$\{(?:[a-z]+:[a-z_]|user_config\.|\{)[^}]*\}+/i;

export interface Translation {
  entry: Entry;
  /** Why the entry cannot be used as its author meant it. */
  errors: string[];
  /** The keys that have no effect here. */
  ignored: string[];
}

export function translateServer(written: Entry, ownKeys: string[]): Translation {
  const entry = Object.fromEntries(Object.entries(written).filter(([, value]) => value !== null));
  const errors: string[] = [];
  const take = (key: string): unknown => {
    const value = entry[key];
    delete entry[key];
    return value;
  };

  for (const [ours, theirs] of Object.entries(synonyms)) {
    for (const key of theirs.filter((each) => each in entry)) {
      if (ours in entry) errors.push(`"${key}" and "${ours}" mean the same, so give only "${ours}"`);
      entry[ours] = take(key);
    }
  }
  const denied = denyLists.filter((key) => key in entry).flatMap(take);
  if (denied.length > 0) entry.excludeTools = denied;
  for (const key of switches.filter((each) => typeof entry[each] === "boolean")) {
    if (!take(key)) entry.disabled = true;
  }
  if (Array.isArray(entry.command)) {
    const [command, ...args] = entry.command;
    Object.assign(entry, { command, args: args.concat(entry.args ?? []) });
  }
  for (const key of ["command", "args", "env", "cwd", "url", "headers"].filter((each) => each in entry)) {
    entry[key] = translateVariables(entry[key], key === "env" || key === "headers");
    const text = JSON.stringify(entry[key]) ?? "";
    const [variable] = unknownVariable.exec(text) ?? [];
    if (variable) errors.push(`the variable ${variable} is unknown. Write \${NAME}, and set NAME in the environment`);
    if (key !== "headers" && text.includes("${user.")) errors.push(`\${user.NAME} works only in "headers"`);
  }

  const ignored = Object.keys(entry).filter((key) => !ownKeys.includes(key));
  for (const key of ignored) {
    if (Object.hasOwn(unsupportedKeys, key)) errors.push(`"${key}" is not supported. ${unsupportedKeys[key]}`);
    else if (mayRestrict(key, entry[key])) errors.push(cannotObey(key));
  }
  return { entry, errors: entry.disabled === true ? [] : errors, ignored };
}

/** Whether a key that we do not know may hold something back. To run the server without it would be unsafe. */
export function mayRestrict(key: string, value: unknown): boolean {
  const isOff = value === false && /sandbox|only/i.test(key);
  return restrictionWords.test(key) && !grants.includes(key) && !isOff;
}

export function cannotObey(key: string): string {
  return `"${key}" looks like a restriction that skillgate cannot obey. Use "includeTools", "excludeTools" or "disabled", or remove it`;
}

/** Rewrites `${env:NAME}` and `{env:NAME}`. With `takesBare`, also `$NAME` as a whole value or after "Bearer". */
function translateVariables(value: unknown, takesBare: boolean): unknown {
  if (Array.isArray(value)) return value.map((part) => translateVariables(part, takesBare));
  if (value && typeof value === "object") {
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, translateVariables(part, takesBare)]));
  }
  if (typeof value !== "string") return value;
  const text = value.replace(/\$?\{env:(\w+(?::-[^}]*)?)\}/g, "$${$1}");
  return takesBare ? text.replace(/^(Bearer )?\$([A-Z][A-Z\d_]*)$/, "$1$${$2}") : text;
}
