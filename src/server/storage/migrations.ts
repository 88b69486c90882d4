import { setTimeout } from "node:timers/promises";
import { SkillgateError } from "../../util/errors.js";
import type { Database } from "./database.js";

// Released entries are never changed: add a new one. `json` keeps any text, where `jsonb` refuses a NUL.
const migrations = [
  `CREATE TABLE skillgate.assistants (
     assistant_id uuid PRIMARY KEY, owner text, current jsonb NOT NULL, versions jsonb NOT NULL);
   CREATE TABLE skillgate.threads (
     thread_id uuid PRIMARY KEY, owner text NOT NULL, status text NOT NULL DEFAULT 'idle',
     metadata jsonb NOT NULL DEFAULT '{}', "values" json, interrupts json,
     temporary boolean NOT NULL DEFAULT false, files_version uuid,
     created_at timestamptz NOT NULL DEFAULT now(), updated_at timestamptz NOT NULL DEFAULT now());
   CREATE INDEX ON skillgate.threads (owner, created_at);
   CREATE INDEX ON skillgate.threads (updated_at) WHERE temporary;
   CREATE TABLE skillgate.runs (
     run_id uuid PRIMARY KEY, thread_id uuid NOT NULL REFERENCES skillgate.threads ON DELETE CASCADE,
     owner text NOT NULL, assistant_id uuid NOT NULL, status text NOT NULL DEFAULT 'pending',
     metadata jsonb NOT NULL, kwargs json NOT NULL, multitask_strategy text NOT NULL,
     attempt integer NOT NULL DEFAULT 0, handovers integer NOT NULL DEFAULT 0, cancel text,
     created_at timestamptz NOT NULL DEFAULT now(), updated_at timestamptz NOT NULL DEFAULT now());
   CREATE INDEX ON skillgate.runs (thread_id);
   CREATE INDEX ON skillgate.runs (owner) WHERE status IN ('pending', 'running');
   CREATE TABLE skillgate.events (
     run_id uuid REFERENCES skillgate.runs ON DELETE CASCADE, seq bigint, event text NOT NULL, data text NOT NULL,
     PRIMARY KEY (run_id, seq));
   CREATE TABLE skillgate.credentials (run_id uuid PRIMARY KEY REFERENCES skillgate.runs ON DELETE CASCADE, sealed text NOT NULL);
   CREATE TABLE skillgate.files (
     thread_id uuid REFERENCES skillgate.threads ON DELETE CASCADE, path text, content bytea NOT NULL,
     executable boolean NOT NULL DEFAULT false, PRIMARY KEY (thread_id, path));`,
  `CREATE TABLE skillgate.log (
     id bigserial PRIMARY KEY, time timestamptz NOT NULL, trace text NOT NULL, thread text NOT NULL, figures text NOT NULL);
   CREATE INDEX ON skillgate.log USING brin (time);
   CREATE INDEX ON skillgate.log (trace text_pattern_ops);
   CREATE INDEX ON skillgate.log (thread);
   CREATE TABLE skillgate.log_texts (
     id bigint PRIMARY KEY REFERENCES skillgate.log ON DELETE CASCADE,
     thread_id uuid NOT NULL REFERENCES skillgate.threads ON DELETE CASCADE, texts text NOT NULL);
   CREATE INDEX ON skillgate.log_texts (thread_id);`,
];

/** Brings our tables up to date, then runs the libraries' own set-up, one replica at a time. */
export async function migrate(database: Database, setUpLibraries: () => Promise<void>): Promise<void> {
  const lock = await database.pool.connect();
  try {
    // A blocked lock call would hold a snapshot, and a concurrent index build would wait for it for ever.
    while (!(await lock.query("SELECT pg_try_advisory_lock(hashtext('skillgate')) AS held")).rows[0].held)
      await setTimeout(100);
    await database.transaction(async (query) => {
      await query(
        "CREATE SCHEMA IF NOT EXISTS skillgate; CREATE TABLE IF NOT EXISTS skillgate.migrations (version integer PRIMARY KEY)",
      );
      const { length: applied } = await query("SELECT version FROM skillgate.migrations");
      if (applied > migrations.length)
        throw new SkillgateError(`A newer skillgate wrote this database (format ${applied}), so upgrade.`);
      for (const [index, statements] of migrations.slice(applied).entries()) {
        await query(statements);
        await query("INSERT INTO skillgate.migrations VALUES ($1)", [applied + index + 1]);
      }
    });
    await setUpLibraries();
  } finally {
    lock.release(true);
  }
}
