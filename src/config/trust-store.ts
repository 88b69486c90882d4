import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fingerprintOf } from "../util/fingerprint.js";

/**
 * Some content at some path. Trusting it says nothing about other content there, or about the same content elsewhere.
 */
export interface Trustable {
  path: string;
  fingerprint: string;
}

/**
 * Records what a person has trusted. Each grant is its own file, so processes see each other's grants at once and
 * cannot overwrite them.
 */
export class TrustStore {
  constructor(private readonly home: string) {}

  has(subject: Trustable): boolean {
    return existsSync(this.#file(subject));
  }

  add(subject: Trustable): void {
    mkdirSync(join(this.home, "trust"), { recursive: true, mode: 0o700 });
    writeFileSync(this.#file(subject), JSON.stringify({ version: 1, ...subject, at: new Date().toISOString() }));
  }

  #file({ path, fingerprint }: Trustable): string {
    return join(this.home, "trust", `${fingerprintOf(path, fingerprint)}.json`);
  }
}
