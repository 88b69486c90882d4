import { randomUUID } from "node:crypto";
import type { Assistant, Run, RunsRepo } from "@langchain/langgraph-api/storage";
import { HTTPException } from "hono/http-exception";
import type { SkillAgent } from "../../adapters/graph/skill-agent.js";
import type { Settings } from "../../config/settings.js";
import { isRecord } from "../../util/json.js";
import { type ArgumentsOf, firstOr404, forUsers, isUnfinished, ownerOf } from "../storage/api.js";
import { checkUpdate } from "../storage/check-update.js";
import { signal } from "../storage/signals.js";
import { checkpointChoice, refuseUnknownCheckpoint } from "../storage/thread-states.js";
import type { Backend } from "./active-run.js";

export const runColumns =
  "run_id, thread_id, assistant_id, created_at, updated_at, status, metadata, kwargs, multitask_strategy";

/**
 * Stores a run and queues it in one transaction. Returns the run followed by the thread's other unfinished runs, or
 * only those others if they prevented it from being stored.
 */
export async function createRun(
  { database, queue, credentials, agent }: Backend,
  limits: Settings["server"],
  assistant: Assistant,
  [runId, , given, options, auth]: ArgumentsOf<RunsRepo, "put">,
): Promise<Run[]> {
  if (given.webhook || given.feedback_keys)
    throw new HTTPException(501, { message: "webhook and feedback_keys are not supported." });
  if (JSON.stringify([given.input, given.command]).length > limits.inputCharacters) {
    throw new HTTPException(413, { message: `The input is longer than ${limits.inputCharacters} characters.` });
  }
  await checkUpdate(given.command ? given.command.update : given.input);
  const owner = ownerOf(auth);
  const thread = options.threadId?.toLowerCase() ?? randomUUID();
  const labels = { graph_id: assistant.graph_id, assistant_id: assistant.assistant_id };
  const metadata = { ...options.metadata, ...labels };
  // Nothing else that a client configures reaches the graph, or the stored run.
  const configurable = {
    ...checkpointChoice(given.config),
    ...labels,
    run_id: runId,
    thread_id: thread,
    langgraph_auth_user: auth?.user,
  };
  const { tags, recursion_limit } = { ...assistant.config, ...given.config };
  const config = { configurable, metadata, tags, recursion_limit };
  const command = given.command && (await addressed(given.command, agent, configurable));
  const kwargs = { ...given, command, config, context: undefined };
  const sealed = await credentials.seal();

  return forUsers(database).transaction(async (query) => {
    if (!options.threadId || options.ifNotExists === "create") {
      const sql =
        "INSERT INTO skillgate.threads (thread_id, owner, temporary) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
      await query(sql, [thread, owner, given.temporary === true]);
    }
    const claim =
      "UPDATE skillgate.threads SET status = 'busy', metadata = metadata || $3, updated_at = now() WHERE thread_id = $1 AND owner = $2 AND temporary = $4 RETURNING 1";
    firstOr404(await query(claim, [thread, owner, labels, given.temporary === true]), "Thread");
    await refuseUnknownCheckpoint(query, thread, given.config);
    const known = await query<Run>(
      `SELECT ${runColumns} FROM skillgate.runs WHERE thread_id = $1 AND (${isUnfinished} OR run_id = $2)`,
      [thread, runId],
    );
    const others = known.filter((run) => run.run_id !== runId);
    // The run already exists if an earlier commit succeeded but its reply was lost.
    if (others.length < known.length) return [...known.filter((run) => run.run_id === runId), ...others];
    if (options.preventInsertInInflight && others.length > 0) return others;

    const [run] = await query<Run>(
      `INSERT INTO skillgate.runs (run_id, thread_id, owner, assistant_id, metadata, kwargs, multitask_strategy)
       SELECT $1, $2, $3, $4, $5, $6, $7 WHERE (SELECT count(*) FROM skillgate.runs WHERE owner = $3 AND ${isUnfinished}) < $8
       RETURNING ${runColumns}`,
      [
        runId,
        thread,
        owner,
        assistant.assistant_id,
        metadata,
        JSON.stringify(kwargs),
        options.multitaskStrategy ?? "enqueue",
        limits.runsPerUser,
      ],
    );
    if (!run)
      throw new HTTPException(429, {
        message: `You have ${limits.runsPerUser} unfinished runs, which is the most allowed.`,
      });
    if (sealed) await query("INSERT INTO skillgate.credentials VALUES ($1, $2)", [runId, sealed]);
    await queue.add(query, runId, thread, options.afterSeconds ?? 0);
    await signal(query, "job");
    return [run, ...others];
  });
}

const INTERRUPT_ID = /^[0-9a-f]{32}$/;
const NO_INTERRUPT = "0".repeat(32);

/**
 * Addresses a resume to the question that is open now. The run may wait behind another, and by then the open question
 * could be a later one, which its sender has never seen.
 */
async function addressed<Command extends { resume?: unknown }>(
  command: Command,
  agent: SkillAgent,
  { thread_id, checkpoint_id }: { thread_id: string; checkpoint_id?: string },
): Promise<Command> {
  const { resume } = command;
  const keys = isRecord(resume) ? Object.keys(resume) : [];
  if (resume === undefined || resume === null || (keys.length > 0 && keys.every((key) => INTERRUPT_ID.test(key))))
    return command;
  const { tasks } = await agent.getState({ configurable: { thread_id, checkpoint_id } });
  const [open] = tasks.flatMap(({ interrupts }) => interrupts);
  return { ...command, resume: { [open?.id ?? NO_INTERRUPT]: resume } };
}
