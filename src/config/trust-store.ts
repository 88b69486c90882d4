import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fingerprintOf } from "../util/fingerprint.js";

/** Content at a place: trusting it says nothing of other content there, or of the same content elsewhere. */
export interface Trustable {
  path: string;
  fingerprint: string;
}

/** What a person has trusted. One file a grant, so that processes see each other's at once and overwrite none. */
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
