import type { RunnableConfig } from "@langchain/core/runnables";
import type { BaseCheckpointSaver, Checkpoint } from "@langchain/langgraph";
import type { Database, Statement } from "better-sqlite3";

type History = Awaited<ReturnType<BaseCheckpointSaver["getDeltaChannelHistory"]>>[string];

interface Row {
  task: string | null;
  type: string;
  value: Uint8Array;
}

// The query walks back from a checkpoint to the nearest ancestor that holds all messages. It returns that snapshot, and
// then the later writes in order.
const historyQuery = `
WITH RECURSIVE ancestors(id, depth) AS (
  SELECT parent_checkpoint_id, 0 FROM checkpoints WHERE thread_id = :thread AND checkpoint_ns = :ns AND checkpoint_id = :id
  UNION ALL
  SELECT parent_checkpoint_id, depth + 1 FROM ancestors
  CROSS JOIN checkpoints ON thread_id = :thread AND checkpoint_ns = :ns AND checkpoint_id = id
  WHERE id NOT IN (SELECT checkpoint_id FROM snapshots WHERE thread_id = :thread)
)
SELECT NULL AS task, type, checkpoint AS value, depth, -1 AS idx FROM ancestors
  CROSS JOIN checkpoints ON thread_id = :thread AND checkpoint_ns = :ns AND checkpoint_id = id
  WHERE id IN (SELECT checkpoint_id FROM snapshots WHERE thread_id = :thread)
UNION ALL
SELECT task_id, type, value, depth, idx FROM ancestors
  CROSS JOIN writes ON thread_id = :thread AND checkpoint_ns = :ns AND checkpoint_id = id AND channel = 'messages'
ORDER BY depth DESC, task, idx`;

/** Reads a thread's messages in one query, where LangGraph would load and parse every checkpoint on the way. */
export class MessageHistory {
  readonly #query: Statement;

  constructor(private readonly database: Database) {
    database.exec(
      "CREATE TABLE IF NOT EXISTS snapshots (thread_id TEXT, checkpoint_id TEXT, PRIMARY KEY (thread_id, checkpoint_id))",
    );
    this.#query = database.prepare(historyQuery);
  }

  /**
   * Records that a checkpoint holds all messages. Call it before storing the checkpoint: a record with no checkpoint is
   * harmless, but a checkpoint with no record is not.
   */
  noteSnapshot({ configurable }: RunnableConfig, { id, channel_values }: Checkpoint): void {
    if (!("messages" in channel_values)) return;
    this.database.prepare("INSERT OR IGNORE INTO snapshots VALUES (?, ?)").run(configurable?.thread_id, id);
  }

  forget(thread: string): void {
    this.database.prepare("DELETE FROM snapshots WHERE thread_id = ?").run(thread);
  }

  async read({ configurable = {} }: RunnableConfig, serializer: BaseCheckpointSaver["serde"]): Promise<History> {
    const { thread_id: thread, checkpoint_ns: ns = "", checkpoint_id: id } = configurable;
    const history: History = { writes: [] };
    for (const { task, type, value } of this.#query.all({ thread, ns, id }) as Row[]) {
      const loaded = await serializer.loadsTyped(type, value);
      if (task === null) history.seed = (loaded as Checkpoint).channel_values.messages;
      else history.writes.push([task, "messages", loaded]);
    }
    return history;
  }
}
