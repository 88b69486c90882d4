import { isUnfinished } from "./api.js";
import { deleteCheckpoints } from "./checkpointer.js";
import type { Database } from "./database.js";
import { signal } from "./signals.js";

/** How long after a run's end its stream can still be joined. */
const streamLifetime = "interval '10 minutes'";

/** Deletes what has expired. Any number of replicas may do so at once. */
export async function deleteExpired(
  database: Database,
  retentionDays: number | undefined,
  logDays: number,
): Promise<void> {
  await database.query("DELETE FROM skillgate.log WHERE time < now() - $1 * interval '1 day'", [logDays]);
  await database.query(
    `DELETE FROM skillgate.events USING skillgate.runs
     WHERE events.run_id = runs.run_id AND NOT ${isUnfinished} AND updated_at < now() - ${streamLifetime}`,
  );
  await database.transaction(async (query) => {
    const gone = await query<{ thread_id: string }>(
      `DELETE FROM skillgate.threads WHERE status <> 'busy'
       AND (temporary AND updated_at < now() - ${streamLifetime} OR updated_at < now() - $1 * interval '1 day') RETURNING thread_id`,
      [retentionDays],
    );
    if (gone.length === 0) return;
    await signal(query, "deleted");
    await deleteCheckpoints(
      query,
      gone.map(({ thread_id }) => thread_id),
    );
  });
}
