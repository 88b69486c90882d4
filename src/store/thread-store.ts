// store/ keeps threads and cached tool results in the local home folder. This file is the checkpointer of `chat`, `run`
// and the library; `serve` keeps its threads in PostgreSQL instead.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { type BaseMessageLike, coerceMessageLikeToMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import type { Checkpoint, CheckpointMetadata } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import Database from "better-sqlite3";
import { messageOf, SkillgateError } from "../util/errors.js";
import { MessageHistory } from "./message-history.js";
import { withQuickMessages } from "./message-serializer.js";
import { tryLockThread } from "./thread-lock.js";

const FORMAT_VERSION = 1;
const TITLE_LENGTH = 80;

export interface ThreadSummary {
  id: string;
  title: string;
  updatedAt: string;
  loadedSkills: string[];
  /** The folder of the user's in which it last worked, if any. */
  dir?: string;
}

/** LangGraph's SQLite checkpointer, with a format version and a list of threads. */
export class ThreadStore extends SqliteSaver {
  readonly #history: MessageHistory;

  /**
   * @param onDelete Removes what a thread has left outside this database.
   * @param dir The folder of the user's in which this process works. It is noted for each thread that gets a message.
   */
  constructor(
    private readonly home: string,
    private readonly onDelete?: (thread: string) => Promise<void>,
    private readonly dir?: string,
  ) {
    super(openDatabase(join(home, "threads.db"), home));
    this.serde = withQuickMessages(this.serde);
    this.setup();
    this.db.pragma("synchronous = NORMAL");
    this.db.exec("CREATE TABLE IF NOT EXISTS threads (id TEXT PRIMARY KEY, title TEXT NOT NULL)");
    this.db.exec("CREATE TABLE IF NOT EXISTS thread_dirs (id TEXT PRIMARY KEY, dir TEXT NOT NULL)");
    this.#history = new MessageHistory(this.db);
  }

  override async put(
    config: RunnableConfig,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
  ): Promise<RunnableConfig> {
    this.#history.noteSnapshot(config, checkpoint);
    const saved = await super.put(config, checkpoint, metadata);
    const { thread_id: id, checkpoint_id: parent, checkpoint_ns: namespace } = config.configurable ?? {};
    if (!parent && !namespace)
      this.db.prepare("INSERT OR IGNORE INTO threads VALUES (?, ?)").run(id, titleOf(checkpoint));
    if (this.dir && metadata.source === "input")
      this.db.prepare("INSERT OR REPLACE INTO thread_dirs VALUES (?, ?)").run(id, this.dir);
    return saved;
  }

  override async getDeltaChannelHistory(
    options: Parameters<SqliteSaver["getDeltaChannelHistory"]>[0],
  ): ReturnType<SqliteSaver["getDeltaChannelHistory"]> {
    const { config, channels } = options;
    if (channels.join() !== "messages" || !config.configurable?.checkpoint_id)
      return super.getDeltaChannelHistory(options);
    return { messages: await this.#history.read(config, this.serde) };
  }

  override async deleteThread(id: string): Promise<void> {
    await super.deleteThread(id);
    this.#history.forget(id);
    this.db.prepare("DELETE FROM threads WHERE id = ?").run(id);
    this.db.prepare("DELETE FROM thread_dirs WHERE id = ?").run(id);
    // SQLite leaves deleted rows in its free pages and its write-ahead log until they are rewritten.
    this.db.exec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
    await this.onDelete?.(id);
  }

  /** Lists the threads, newest first. */
  async threads(): Promise<ThreadSummary[]> {
    const rows = this.db.prepare("SELECT id, title, dir FROM threads LEFT JOIN thread_dirs USING (id)").all() as {
      id: string;
      title: string;
      dir: string | null;
    }[];
    const summaries: ThreadSummary[] = [];
    for (const { dir, ...row } of rows) {
      const { checkpoint } = (await this.getTuple({ configurable: { thread_id: row.id } })) ?? {};
      const loadedSkills = (checkpoint?.channel_values.loadedSkills ?? []) as string[];
      if (checkpoint) summaries.push({ ...row, updatedAt: checkpoint.ts, loadedSkills, ...(dir && { dir }) });
    }
    return summaries.sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
  }

  tryLock(thread: string): (() => void) | undefined {
    return tryLockThread(this.home, thread);
  }

  close(): void {
    this.db.close();
  }
}

function openDatabase(path: string, home: string): Database.Database {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    const database = new Database(path);
    const found = database.pragma("user_version", { simple: true }) as number;
    if (found > FORMAT_VERSION) throw new Error(`a newer skillgate wrote it (format ${found}), so upgrade`);
    if (found === 0) database.pragma(`user_version = ${FORMAT_VERSION}`);
    return withKeptStatements(database);
  } catch (error) {
    throw new SkillgateError(`Cannot open ${path}: ${messageOf(error)}`, { cause: error });
  }
}

/** Caches prepared statements, because SqliteSaver would compile one again for every write. */
function withKeptStatements(database: Database.Database): Database.Database {
  const prepare = database.prepare.bind(database);
  const statements = new Map<string, Database.Statement>();
  database.prepare = ((sql: string): Database.Statement => {
    if (!sql.trimStart().startsWith("INSERT")) return prepare(sql);
    const statement = statements.get(sql) ?? prepare(sql);
    statements.set(sql, statement);
    return statement;
  }) as typeof prepare;
  return database;
}

function titleOf({ channel_values: values }: Checkpoint): string {
  const input = values.__start__ as { messages?: BaseMessageLike | BaseMessageLike[] } | undefined;
  const messages = [input?.messages ?? []]
    .flat()
    .map((message) => coerceMessageLikeToMessage(message as BaseMessageLike));
  return (messages.find((message) => message.type === "human")?.text ?? "").replace(/\s+/g, " ").slice(0, TITLE_LENGTH);
}
