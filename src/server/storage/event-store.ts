import type { AgentEvent } from "../../telemetry/events.js";
import { splitEvent } from "../../telemetry/seal-event.js";
import type { Database } from "./database.js";

/** An event's texts are deleted with its thread, while its figures stay for statistics. */
export async function storeEvents(database: Database, events: AgentEvent[]): Promise<void> {
  const parts = events.map(splitEvent);
  await database.query(
    `WITH batch AS (
       SELECT nextval('skillgate.log_id_seq') AS id, *
       FROM unnest($1::timestamptz[], $2::text[], $3::text[], $4::text[], $5::text[]) AS _(time, trace, thread, figures, texts)
     ), stored AS (INSERT INTO skillgate.log SELECT id, time, trace, thread, figures FROM batch),
     living AS (SELECT thread_id FROM skillgate.threads WHERE thread_id = ANY($3::text[]::uuid[]) FOR KEY SHARE)
     INSERT INTO skillgate.log_texts SELECT id, thread_id, texts FROM batch JOIN living ON thread_id = thread::uuid`,
    [
      events.map(({ time }) => time),
      events.map(({ trace }) => trace),
      events.map(({ thread }) => thread),
      parts.map(({ figures }) => JSON.stringify(figures)),
      parts.map(({ texts }) => JSON.stringify(texts)),
    ],
  );
}
