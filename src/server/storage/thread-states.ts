import { Command, Send, type StateSnapshot } from "@langchain/langgraph";
import type { RunCommand, RunnableConfig, ThreadsStateRepo } from "@langchain/langgraph-api/storage";
import { HTTPException } from "hono/http-exception";
import type { SkillAgent } from "../../adapters/graph/skill-agent.js";
import {
  type ArgumentsOf,
  type AuthContext,
  firstOr404,
  forUsers,
  refuseBadData,
  toApiJson,
  type UserDatabase,
} from "./api.js";
import { checkUpdate } from "./check-update.js";
import type { Database, Query } from "./database.js";
import { ownThread, refuseIfBusy } from "./threads.js";

/** Of what a client sends as `configurable`, only its choice of checkpoint counts. */
export function checkpointChoice({ configurable = {} }: RunnableConfig = {}): { checkpoint_id?: string } {
  const { checkpoint_id } = configurable;
  return checkpoint_id && typeof checkpoint_id === "string" ? { checkpoint_id } : {};
}

/** LangGraph would take an unknown checkpoint for an empty one, and the thread would seem to have lost its past. */
export async function refuseUnknownCheckpoint(query: Query, thread: string, config?: RunnableConfig): Promise<void> {
  const { checkpoint_id } = checkpointChoice(config);
  const sql = "SELECT FROM skillgate.checkpoints WHERE thread_id = $1 AND checkpoint_ns = '' AND checkpoint_id = $2";
  if (checkpoint_id) firstOr404(await query(sql, [thread, checkpoint_id]), "Checkpoint");
}

const threadOf = (config: RunnableConfig): string => String(config.configurable?.thread_id).toLowerCase();
const checkpointConfigOf = (config: RunnableConfig): { configurable: Record<string, unknown> } => ({
  configurable: { checkpoint_ns: "", ...checkpointChoice(config), thread_id: threadOf(config) },
});

export class ThreadStates implements ThreadsStateRepo {
  private readonly database: UserDatabase;

  constructor(
    database: Database,
    private readonly agent: SkillAgent,
  ) {
    this.database = forUsers(database);
  }

  async get(...[config, options, auth]: ArgumentsOf<ThreadsStateRepo, "get">): Promise<StateSnapshot> {
    if (auth) await ownThread(this.database.query, threadOf(config), auth);
    return this.agent.getState(checkpointConfigOf(config), options);
  }

  async list(
    ...[config, { limit = 10, before, metadata }, auth]: ArgumentsOf<ThreadsStateRepo, "list">
  ): Promise<StateSnapshot[]> {
    await ownThread(this.database.query, threadOf(config), auth);
    if (!Number.isSafeInteger(limit) || limit < 1)
      throw new HTTPException(422, { message: "limit must be a whole number above 0." });
    const end =
      typeof before === "string"
        ? { configurable: { checkpoint_id: before } }
        : before && { configurable: checkpointChoice(before) };
    const states: StateSnapshot[] = [];
    try {
      for await (const state of this.agent.getStateHistory(checkpointConfigOf(config), {
        limit,
        before: end,
        filter: metadata,
      }))
        states.push(state);
    } catch (error) {
      refuseBadData(error);
    }
    return states;
  }

  post(...[config, values, asNode, auth]: ArgumentsOf<ThreadsStateRepo, "post">): ReturnType<ThreadsStateRepo["post"]> {
    return this.#update(config, auth, [{ updates: [{ values, asNode }] }]);
  }

  bulk(...[config, supersteps, auth]: ArgumentsOf<ThreadsStateRepo, "bulk">): ReturnType<ThreadsStateRepo["bulk"]> {
    const steps = supersteps.map(({ updates }) => ({
      updates: updates.map(({ values, command, as_node }) => ({
        values: command ? toCommand(command) : values,
        asNode: as_node,
      })),
    }));
    return this.#update(config, auth, steps);
  }

  async #update(
    config: RunnableConfig,
    auth: AuthContext,
    steps: Parameters<SkillAgent["bulkUpdateState"]>[1],
  ): ReturnType<ThreadsStateRepo["post"]> {
    for (const { values } of steps.flatMap(({ updates }) => updates))
      await checkUpdate(values instanceof Command ? values.update : values);
    const thread = threadOf(config);
    let written: RunnableConfig | undefined;
    return this.database.transaction(async (query) => {
      await ownThread(query, thread, auth, "FOR NO KEY UPDATE");
      await refuseIfBusy(query, thread);
      await refuseUnknownCheckpoint(query, thread, config);
      // The transaction may be run again, but the checkpoint is not part of it.
      written ??= await this.agent.bulkUpdateState(checkpointConfigOf(config), steps).catch(refuseBadUpdate);
      const { values } = await this.agent.getState(written);
      await query(`UPDATE skillgate.threads SET "values" = $2, updated_at = now() WHERE thread_id = $1`, [
        thread,
        toApiJson(values),
      ]);
      return { checkpoint: written.configurable };
    });
  }
}

/** Faults of the database carry a code. LangGraph's and the reducers' objections to an update do not. */
function refuseBadUpdate(error: Error): never {
  if ("code" in error) throw error;
  throw new HTTPException(422, { message: `The state cannot be updated so: ${error.message}` });
}

function toCommand({ goto, update, resume }: RunCommand): Command {
  const targets = [goto ?? []]
    .flat()
    .map((target) => (typeof target === "string" ? target : new Send(target.node, target.input)));
  return new Command({ goto: targets, update, resume });
}
