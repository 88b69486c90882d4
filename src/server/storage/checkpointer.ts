import type { RunnableConfig } from "@langchain/core/runnables";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { withQuickMessages } from "../../store/message-serializer.js";
import type { ArgumentsOf } from "./api.js";
import { openPool, type Query, throughOutage } from "./database.js";

const tables = {
  checkpoints: "checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint, metadata",
  checkpoint_blobs: "checkpoint_ns, channel, version, type, blob",
  checkpoint_writes: "checkpoint_ns, checkpoint_id, task_id, idx, channel, type, blob, task_path",
};

/** The official checkpointer, made to outlast a database restart and to refuse writes from a run that has moved on. */
export class Checkpointer extends PostgresSaver {
  /** Throws if the run may no longer write. */
  beforeWrite: (runId: string) => Promise<void> = async () => {};

  constructor(url: string) {
    super(openPool(url), undefined, { schema: "skillgate" });
    this.serde = withQuickMessages(this.serde);
  }

  override getTuple(...args: ArgumentsOf<PostgresSaver, "getTuple">): ReturnType<PostgresSaver["getTuple"]> {
    return throughOutage(() => super.getTuple(...args));
  }

  override getDeltaChannelHistory(
    ...args: ArgumentsOf<PostgresSaver, "getDeltaChannelHistory">
  ): ReturnType<PostgresSaver["getDeltaChannelHistory"]> {
    return throughOutage(() => super.getDeltaChannelHistory(...args));
  }

  override put(
    ...[config, checkpoint, metadata, versions]: ArgumentsOf<PostgresSaver, "put">
  ): Promise<RunnableConfig> {
    const { run_id, thread_id, graph_id, assistant_id } = config.configurable ?? {};
    const labelled = { ...{ run_id, thread_id, graph_id, assistant_id }, ...metadata };
    return this.#write(config, () => super.put(config, checkpoint, JSON.parse(JSON.stringify(labelled)), versions));
  }

  override putWrites(...args: ArgumentsOf<PostgresSaver, "putWrites">): Promise<void> {
    return this.#write(args[0], () => super.putWrites(...args));
  }

  #write<T>({ configurable }: RunnableConfig, write: () => Promise<T>): Promise<T> {
    return throughOutage(async () => {
      if (configurable?.run_id) await this.beforeWrite(configurable.run_id);
      return write();
    });
  }
}

export async function hasCheckpoint(query: Query, thread: string, run: string): Promise<boolean> {
  const sql = "SELECT FROM skillgate.checkpoints WHERE thread_id = $1 AND metadata->>'run_id' = $2 LIMIT 1";
  return (await query(sql, [thread, run])).length > 0;
}

/** Undoes a run. */
export async function deleteRunCheckpoints(query: Query, thread: string, run: string): Promise<void> {
  await query(
    `WITH gone AS (DELETE FROM skillgate.checkpoints WHERE thread_id = $1 AND metadata->>'run_id' = $2 RETURNING checkpoint_id)
     DELETE FROM skillgate.checkpoint_writes WHERE thread_id = $1 AND checkpoint_id IN (SELECT checkpoint_id FROM gone)`,
    [thread, run],
  );
}

export async function deleteCheckpoints(query: Query, threads: string[]): Promise<void> {
  for (const table of Object.keys(tables))
    await query(`DELETE FROM skillgate.${table} WHERE thread_id = ANY($1)`, [threads]);
}

export async function copyCheckpoints(query: Query, from: string, to: string): Promise<void> {
  for (const [table, columns] of Object.entries(tables)) {
    await query(
      `INSERT INTO skillgate.${table} (thread_id, ${columns}) SELECT $2, ${columns} FROM skillgate.${table} WHERE thread_id = $1`,
      [from, to],
    );
  }
}
