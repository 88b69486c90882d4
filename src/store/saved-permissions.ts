import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { fingerprintOf } from "../util/fingerprint.js";
import { jsonOrText } from "../util/json.js";

const format = z.object({ version: z.literal(1), permissions: z.array(z.string()) });

/** What one user has allowed for good while one skill is loaded. Another skill of the same name has another path. */
export class SavedPermissions {
  readonly #file: string;

  constructor(
    home: string,
    private readonly user: string,
    private readonly skill: { name: string; path: string },
  ) {
    const name = skill.name.replace(/[^\p{L}\p{N}-]/gu, "_").slice(0, 64);
    this.#file = join(home, "permissions", `${name}-${fingerprintOf(user, skill.path).slice(0, 16)}.json`);
  }

  /** A file that cannot be understood allows nothing, so the person is asked again. */
  list(): string[] {
    if (!existsSync(this.#file)) return [];
    return format.safeParse(jsonOrText(readFileSync(this.#file, "utf8"))).data?.permissions ?? [];
  }

  add(added: string[]): void {
    const permissions = [...new Set([...this.list(), ...added])];
    const record = { version: 1, user: this.user, skill: this.skill.path, permissions };
    mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
    writeFileSync(this.#file, JSON.stringify(record, null, 2));
  }
}
