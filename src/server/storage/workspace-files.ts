import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, readdirSync } from "node:fs";
import { chmod, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { globSync } from "tinyglobby";
import { log } from "../../http/log.js";
import { Workspace, type WorkspaceSnapshot } from "../../workspace/workspace.js";
import type { Database, Query } from "./database.js";

export const MAX_FILE_BYTES = 100 * 1024 * 1024;

/** Unlike the listing that the model sees, this has dot-files too. Links and caches stay behind. */
function stampsOf({ folder }: Workspace): WorkspaceSnapshot {
  const options = { cwd: folder, dot: true, ignore: ["**/__pycache__/**"], followSymbolicLinks: false };
  return new Map(
    globSync("**", options).flatMap((path) => {
      const stats = lstatSync(join(folder, path), { throwIfNoEntry: false });
      return stats?.isFile() ? [[path, `${stats.size}:${stats.ctimeMs}`]] : [];
    }),
  );
}

/** Keeps each thread's files in the database. A replica's own folder is only a copy, for the runs that it takes. */
export class WorkspaceFiles {
  readonly #local = new Map<string, { version: string; snapshot: WorkspaceSnapshot }>();

  constructor(
    private readonly database: Database,
    private readonly home: string,
  ) {}

  /** Brings this replica's copy up to date. It is called before a run. */
  async pull(thread: string, version: string | null): Promise<void> {
    const local = this.#local.get(thread);
    // A step that was cut short may have left changes here that were never stored.
    if (local?.version === version && isDeepStrictEqual(local.snapshot, stampsOf(new Workspace(this.home, thread))))
      return;
    const workspace = await this.#drop(thread);
    if (version === null) return;
    const sql = "SELECT path, executable FROM skillgate.files WHERE thread_id = $1";
    for (const { path, executable } of await this.database.query<{ path: string; executable: boolean }>(sql, [
      thread,
    ])) {
      const content = await this.read(thread, path);
      if (!content) continue;
      await workspace.write(path, content);
      if (executable) await chmod(workspace.resolve(path), 0o755);
    }
    this.#local.set(thread, { version, snapshot: stampsOf(workspace) });
  }

  /**
   * Stores the changed files. It is called before a step is stored, so that no stored step names a file that was lost.
   * `checkHeld` throws if another replica has taken the run.
   */
  async push(thread: string, checkHeld: (query: Query) => Promise<void>): Promise<void> {
    const workspace = new Workspace(this.home, thread);
    if (!existsSync(workspace.folder)) return;
    await workspace.exclusive(async () => {
      const before = this.#local.get(thread)?.snapshot ?? new Map();
      const snapshot = stampsOf(workspace);
      const changed = [...snapshot.keys()].filter((path) => before.get(path) !== snapshot.get(path));
      if (changed.length === 0 && before.size === snapshot.size) return;
      const version = randomUUID();
      await this.database.transaction(async (query) => {
        await query("UPDATE skillgate.threads SET files_version = $2 WHERE thread_id = $1", [thread, version]);
        await checkHeld(query);
        await query("DELETE FROM skillgate.files WHERE thread_id = $1 AND (path <> ALL($2) OR path = ANY($3))", [
          thread,
          [...snapshot.keys()],
          changed,
        ]);
        for (const path of changed) {
          const file = workspace.resolve(path);
          const { size, mode } = await stat(file);
          if (size > MAX_FILE_BYTES) {
            // The command that wrote the file has told the model so.
            log("warn", "a file is too large to keep", { thread_id: thread, size });
            continue;
          }
          if (!(mode & 0o400)) await chmod(file, mode | 0o400);
          const row = [thread, path, await readFile(file), (mode & 0o100) !== 0];
          await query("INSERT INTO skillgate.files VALUES ($1, $2, $3, $4)", row);
        }
      });
      this.#local.set(thread, { version, snapshot });
    });
  }

  list(thread: string): Promise<{ path: string; size: number }[]> {
    return this.database.query(
      "SELECT path, length(content) AS size FROM skillgate.files WHERE thread_id = $1 ORDER BY path",
      [thread],
    );
  }

  async read(thread: string, path: string): Promise<Buffer | undefined> {
    const sql = "SELECT content FROM skillgate.files WHERE thread_id = $1 AND path = $2";
    return (await this.database.query<{ content: Buffer }>(sql, [thread, path]))[0]?.content;
  }

  /** Removes this replica's copies of threads that no longer exist. */
  async dropDeleted(): Promise<void> {
    const folder = join(this.home, "workspaces");
    const threads = existsSync(folder)
      ? readdirSync(folder).flatMap((name) => /^t-([0-9a-f-]{36})$/.exec(name)?.[1] ?? [])
      : [];
    const sql =
      "SELECT id FROM unnest($1::uuid[]) AS id WHERE NOT EXISTS (SELECT FROM skillgate.threads WHERE thread_id = id)";
    for (const { id } of await this.database.query<{ id: string }>(sql, [threads])) await this.#drop(id);
  }

  async #drop(thread: string): Promise<Workspace> {
    const workspace = new Workspace(this.home, thread);
    this.#local.delete(thread);
    await workspace.delete();
    return workspace;
  }
}
