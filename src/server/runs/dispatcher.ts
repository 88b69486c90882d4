import { setTimeout } from "node:timers/promises";
import type { Run, RunsRepo } from "@langchain/langgraph-api/storage";
import { credentialsKey } from "../../config/caller.js";
import { log } from "../../http/log.js";
import { cleanStartKey } from "../../tools/pipeline/started-calls.js";
import { messageOf } from "../../util/errors.js";
import { isUnfinished } from "../storage/api.js";
import { hasCheckpoint } from "../storage/checkpointer.js";
import { ActiveRun, type Backend, finishRun } from "./active-run.js";
import { LEASE_SECONDS } from "./queue.js";

type Claimed = Run & {
  attempt: number;
  handovers: number;
  cancel: string | null;
  sealed: string | null;
  earlier_status: string | null;
  files_version: string | null;
};

/** The official worker fails a run that has had more attempts than this. */
const MAX_ATTEMPTS = 3;
const movedOn = "This replica no longer holds the run.";
const RENEW_MILLISECONDS = (LEASE_SECONDS * 1000) / 4;

/** Hands the queue's jobs to the official server's workers, and keeps their leases. */
export class Dispatcher {
  readonly active = new Map<string, ActiveRun>();
  readonly #idleWorkers: ((run: ActiveRun) => void)[] = [];
  #isDraining = false;
  #renewing: NodeJS.Timeout | undefined;

  constructor(
    private readonly backend: Backend,
    private readonly onFinish: (status: string, seconds: number) => void,
  ) {}

  start(): void {
    const warn = (error: unknown): void => log("warn", "cannot check the runs in hand", { error: messageOf(error) });
    this.#renewing = setInterval(
      () => Promise.all([this.#renew([...this.active.values()]), this.#takeCancels()]).catch(warn),
      RENEW_MILLISECONDS,
    );
    this.backend.signals.on("cancel", () => this.#takeCancels().catch(warn));
    void this.#feedWorkers();
  }

  /** A worker runs what this yields, and comes back when the run has ended. */
  async *next(): ReturnType<RunsRepo["next"]> {
    while (true) {
      const active = await new Promise<ActiveRun>((resolve) => {
        if (this.#idleWorkers.push(resolve) === 1) this.backend.signals.emit("job");
      });
      const startedAt = performance.now();
      try {
        const run = await this.#claim(active);
        if (run) {
          log("info", "run started", { run_id: run.run_id, thread_id: run.thread_id, attempt: active.attempt });
          yield { run, attempt: run.attempt, signal: active.stop.signal };
        }
        await finishRun(this.backend, active);
        const seconds = (performance.now() - startedAt) / 1000;
        if (run && !active.isLost) this.onFinish(active.status, seconds);
        if (run)
          log("info", "run ended", {
            run_id: active.lease.id,
            thread_id: active.thread,
            status: active.isLost ? "moved" : active.status,
            seconds,
          });
      } catch (error) {
        // Its lease runs out, and the queue tries again.
        log("error", "run dropped", { run_id: active.lease.id, thread_id: active.thread, error: messageOf(error) });
      } finally {
        if (this.active.get(active.lease.id) === active) this.active.delete(active.lease.id);
      }
    }
  }

  /** After a long pause or an outage, another replica may have the run. Then this one must not write. */
  async beforeWrite(runId: string): Promise<void> {
    const active = this.active.get(runId);
    if (active && Date.now() - active.renewedAt > 2 * RENEW_MILLISECONDS) await this.#renew([active]);
    if (!active || active.isLost) throw new Error(movedOn);
    await this.backend.files.push(active.thread, async (query) => {
      const sql = "SELECT FROM skillgate.runs WHERE run_id = $1 AND attempt = $2 AND status = 'running'";
      if ((await query(sql, [runId, active.attempt])).length > 0) return;
      active.lose();
      throw new Error(movedOn);
    });
  }

  /** Takes no more runs, waits for those in hand, and gives back any that outlast the wait. */
  async drain(seconds: number): Promise<void> {
    this.#isDraining = true;
    const end = Date.now() + seconds * 1000;
    while (this.active.size > 0 && Date.now() < end) await setTimeout(50);
    clearInterval(this.#renewing);
    const left = [...this.active.values()];
    for (const active of left) active.lose();
    if (left.length === 0) return;
    const ids = left.map(({ lease }) => lease.id);
    await this.backend.database.pool.query(
      "UPDATE skillgate.runs SET handovers = handovers + 1 WHERE run_id = ANY($1)",
      [ids],
    );
    await this.backend.queue.giveBack(left.map(({ lease }) => lease));
  }

  async #feedWorkers(): Promise<void> {
    const { queue, signals, database } = this.backend;
    while (!this.#isDraining) {
      const woken = signals.next("job");
      try {
        // A run that came back to this replica waits until its earlier attempt has let go.
        const leases = this.#idleWorkers.length ? await queue.take(this.#idleWorkers.length) : [];
        const isFree = ({ id }: { id: string }): boolean => !this.#isDraining && !this.active.has(id);
        for (const { id } of leases) this.active.get(id)?.lose();
        const refused = leases.filter((lease) => !isFree(lease));
        for (const lease of leases.filter(isFree)) {
          const active = new ActiveRun(lease, database);
          this.active.set(lease.id, active);
          this.#idleWorkers.pop()?.(active);
        }
        await queue.giveBack(refused);
      } catch (error) {
        log("warn", "cannot take runs", { error: messageOf(error) });
      }
      await woken;
    }
  }

  async #claim(active: ActiveRun): Promise<Claimed | undefined> {
    const { database, files, credentials } = this.backend;
    const [run] = await database.query<Claimed>(
      `UPDATE skillgate.runs SET status = 'running', attempt = attempt + 1, updated_at = now() WHERE run_id = $1 AND ${isUnfinished}
       RETURNING *, (SELECT sealed FROM skillgate.credentials WHERE run_id = $1),
         (SELECT files_version FROM skillgate.threads WHERE thread_id = runs.thread_id),
         (SELECT status FROM skillgate.runs AS earlier WHERE thread_id = runs.thread_id AND run_id <> $1 AND attempt > 0
          ORDER BY updated_at DESC LIMIT 1) AS earlier_status`,
      [active.lease.id],
    );
    if (!run) return undefined;
    active.begin(run.thread_id, run.attempt);
    if (run.cancel) active.stop.abort(run.cancel);
    // A rolling upgrade is no fault of the run's, however often it moves it.
    const attempt = Math.max(run.attempt - run.handovers, Math.min(run.attempt, 2));
    // If it is the files that keep failing, the run must still be able to end.
    if (attempt > MAX_ATTEMPTS) return { ...run, attempt };
    await files.pull(run.thread_id, run.files_version);

    const opened = await credentials.open(run.sealed);
    const configurable = {
      ...run.kwargs.config?.configurable,
      [credentialsKey]: () => opened,
      [cleanStartKey]: run.attempt === 1 && run.earlier_status === "success",
    };
    const kwargs = { ...run.kwargs, config: { ...run.kwargs.config, configurable } };
    if (run.attempt === 1 || !(await hasCheckpoint(database.query, run.thread_id, run.run_id)))
      return { ...run, attempt, kwargs };
    // Given its input again, the run would start again. With none, it resumes.
    Object.assign(configurable, { checkpoint_id: undefined });
    return { ...run, attempt, kwargs: { ...kwargs, input: null, command: undefined } };
  }

  async #renew(runs: ActiveRun[]): Promise<void> {
    if (runs.length === 0) return;
    const askedAt = Date.now();
    const held = await this.backend.queue.renew(runs.map(({ lease }) => lease));
    for (const active of runs) {
      if (held.includes(active.lease.id)) active.renewedAt = askedAt;
      else if (!active.isFinishing) active.lose();
    }
  }

  async #takeCancels(): Promise<void> {
    if (this.active.size === 0) return;
    const ids = [...this.active.keys()];
    const sql = "SELECT run_id, cancel FROM skillgate.runs WHERE run_id = ANY($1)";
    const { rows } = await this.backend.database.pool.query<{ run_id: string; cancel: string | null }>(sql, [ids]);
    const cancels = new Map(rows.map(({ run_id, cancel }) => [run_id, cancel]));
    for (const id of ids) {
      const active = this.active.get(id);
      if (!cancels.has(id)) active?.lose();
      else if (cancels.get(id)) active?.stop.abort(cancels.get(id));
    }
  }
}
