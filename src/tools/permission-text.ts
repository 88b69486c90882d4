import { revealInvisible } from "../util/visible-text.js";

/** A permission is a kind, then a space and its subject if it has one. */
const WORDINGS: Record<string, (subject: string) => string> = {
  network: () => "run any command with the network",
  changes: (place) => `run any command, and change any file ${place}`,
  host: (host) => `let any command connect to ${host}`,
  variable: (name) => `run any command with the variable ${name}`,
  tool: (id) => `call ${id.split(":").at(-1)} with any arguments`,
};

/** Says what remembering these permissions would let the agent do, as words that follow "the agent may". */
export function describePermissions(permissions: string[]): string {
  const phrases = permissions.map((permission) => {
    const [kind = "", ...subject] = permission.split(" ");
    return WORDINGS[kind]?.(subject.join(" ")) ?? `use the permission "${permission}"`;
  });
  return revealInvisible(new Intl.ListFormat("en").format(phrases));
}
