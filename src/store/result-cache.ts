import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

const FORMAT_VERSION = 1;

/** One user's last good result of one call. */
export class CachedResult {
  readonly #file: string;

  constructor(home: string, user: string, call: string) {
    const name = createHash("sha256")
      .update(JSON.stringify([user, call]))
      .digest("hex");
    this.#file = join(home, "results", `${name}.json`);
  }

  async save(text: string): Promise<void> {
    const draft = `${this.#file}.${randomUUID()}`;
    await mkdir(dirname(this.#file), { recursive: true, mode: 0o700 });
    await writeFile(draft, JSON.stringify({ version: FORMAT_VERSION, at: Date.now(), text }));
    await rename(draft, this.#file);
  }

  async read(): Promise<{ text: string; ageSeconds: number } | undefined> {
    if (!existsSync(this.#file)) return undefined;
    const { version, at, text } = JSON.parse(await readFile(this.#file, "utf8"));
    return version === FORMAT_VERSION ? { text, ageSeconds: Math.round((Date.now() - at) / 1000) } : undefined;
  }
}
