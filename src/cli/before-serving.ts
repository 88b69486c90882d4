import type { Config } from "../config/config.js";
import { SkillgateError, UsageError } from "../util/errors.js";
import { peerDependencies } from "../util/package-info.js";

export function portOf(written: string): number {
  if (!/^\d+$/.test(written) || Number(written) > 65_535) throw new UsageError(`"${written}" is not a port.`);
  return Number(written);
}

/**
 * A server refuses to start with an untrusted skillgate.yaml, because ignoring its roles would open every skill to
 * every user.
 */
export function requireTrustedSettings({ withheld }: Config): void {
  if (withheld) throw new SkillgateError(`${withheld.path} is not trusted yet. Run: skillgate trust skillgate.yaml`);
}

export function requirePackages(command: string, optionalPeers: string[]): void {
  const missing = optionalPeers.filter((name) => !isInstalled(name));
  if (missing.length)
    throw new SkillgateError(
      `${command} needs more packages: npm install ${missing.map((name) => `"${name}@${peerDependencies[name]}"`).join(" ")}`,
    );
}

function isInstalled(name: string): boolean {
  try {
    return Boolean(import.meta.resolve(name));
  } catch {
    return false;
  }
}
