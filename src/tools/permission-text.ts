import { revealInvisible } from "../util/visible-text.js";

const list = new Intl.ListFormat("en");

/** A permission is a kind, then a space and its subject if it has one. */
const WORDINGS = new Map<string, (subjects: string[]) => string>([
  ["network", () => "run any command with the network"],
  ["changes", (places) => `run any command and change files ${list.format(places)}`],
  ["host", (hosts) => `let any command connect to ${list.format(hosts)}`],
  ["variable", (names) => `give any command the value of ${list.format(names)}`],
  ["tool", (ids) => `call ${list.format(ids.map((id) => id.slice(id.lastIndexOf(":") + 1)))} with any arguments`],
]);

/** Says what remembering these permissions would let the agent do, as words that follow "the agent may". */
export function describePermissions(permissions: string[]): string {
  const kindOf = (permission: string): string => permission.replace(/ .*/s, "");
  const phrases = [...new Set(permissions.map(kindOf))].map((kind) => {
    const ofKind = permissions.filter((permission) => kindOf(permission) === kind);
    const subjects = ofKind.map((permission) => permission.slice(kind.length + 1));
    return WORDINGS.get(kind)?.(subjects) ?? `use ${list.format(ofKind.map((permission) => `"${permission}"`))}`;
  });
  return revealInvisible(phrases.join(", and "));
}
