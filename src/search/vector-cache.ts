import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";

/** The number is the format's version. */
const FILE = "vectors-1.sqlite";

/** Vectors on disk, by a hash of model and text. SQLite makes it safe for several processes. */
export class VectorCache {
  readonly path: string;
  readonly #database: Database.Database;
  readonly #select: Database.Statement<[Buffer], Buffer>;
  readonly #insert: Database.Statement<[Buffer, Buffer]>;

  constructor(
    folder: string,
    private readonly modelId: string,
  ) {
    mkdirSync(folder, { recursive: true });
    this.path = join(folder, FILE);
    this.#database = new Database(this.path);
    this.#database.pragma("journal_mode = WAL");
    this.#database.pragma("synchronous = NORMAL");
    this.#database.exec("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)");
    this.#select = this.#database.prepare<[Buffer], Buffer>("SELECT vector FROM vectors WHERE key = ?").pluck();
    this.#insert = this.#database.prepare("INSERT OR REPLACE INTO vectors VALUES (?, ?)");
  }

  get(text: string): Float32Array | undefined {
    const bytes = this.#select.get(this.#key(text));
    return bytes && new Float32Array(new Uint8Array(bytes).buffer);
  }

  set(text: string, vector: Float32Array): void {
    this.#insert.run(this.#key(text), Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength));
  }

  close(): void {
    this.#database.close();
  }

  #key(text: string): Buffer {
    return createHash("sha256").update(`${this.modelId}\0${text}`).digest();
  }
}
