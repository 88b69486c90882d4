import { Command, Send, type StateSnapshot } from "@langchain/langgraph";
import type { RunCommand, RunnableConfig, ThreadsStateRepo } from "@langchain/langgraph-api/storage";
import type { SkillAgent } from "../../agent/skill-agent.js";
import { type AuthContext, type Given, toApiJson } from "./api.js";
import type { Database } from "./database.js";
import { ownThread, refuseIfBusy } from "./threads.js";

/** Of what a client sends as `configurable`, only its choice of checkpoint counts. */
export function checkpointChoice({ configurable = {} }: RunnableConfig = {}): Record<string, unknown> {
  const chosen = ["checkpoint_id", "checkpoint_ns"].filter((key) => typeof configurable[key] === "string");
  return Object.fromEntries(chosen.map((key) => [key, configurable[key]]));
}

const threadOf = (config: RunnableConfig): string => String(config.configurable?.thread_id).toLowerCase();
const placeOf = (config: RunnableConfig): { configurable: Record<string, unknown> } => ({
  configurable: { checkpoint_ns: "", ...checkpointChoice(config), thread_id: threadOf(config) },
});

export class ThreadStates implements ThreadsStateRepo {
  constructor(
    private readonly database: Database,
    private readonly agent: SkillAgent,
  ) {}

  async get(...[config, options, auth]: Given<ThreadsStateRepo, "get">): Promise<StateSnapshot> {
    if (auth) await ownThread(this.database.query, threadOf(config), auth);
    return this.agent.getState(placeOf(config), options);
  }

  async list(
    ...[config, { limit = 10, before, metadata }, auth]: Given<ThreadsStateRepo, "list">
  ): Promise<StateSnapshot[]> {
    await ownThread(this.database.query, threadOf(config), auth);
    const end =
      typeof before === "string"
        ? { configurable: { checkpoint_id: before } }
        : before && { configurable: checkpointChoice(before) };
    const states: StateSnapshot[] = [];
    for await (const state of this.agent.getStateHistory(placeOf(config), { limit, before: end, filter: metadata }))
      states.push(state);
    return states;
  }

  post(...[config, values, asNode, auth]: Given<ThreadsStateRepo, "post">): ReturnType<ThreadsStateRepo["post"]> {
    return this.#update(config, auth, [{ updates: [{ values, asNode }] }]);
  }

  bulk(...[config, supersteps, auth]: Given<ThreadsStateRepo, "bulk">): ReturnType<ThreadsStateRepo["bulk"]> {
    const steps = supersteps.map(({ updates }) => ({
      updates: updates.map(({ values, command, as_node }) => ({
        values: command ? toCommand(command) : values,
        asNode: as_node,
      })),
    }));
    return this.#update(config, auth, steps);
  }

  #update(
    config: RunnableConfig,
    auth: AuthContext,
    steps: Parameters<SkillAgent["bulkUpdateState"]>[1],
  ): ReturnType<ThreadsStateRepo["post"]> {
    const thread = threadOf(config);
    let written: RunnableConfig | undefined;
    return this.database.transaction(async (query) => {
      await ownThread(query, thread, auth, "FOR NO KEY UPDATE");
      await refuseIfBusy(query, thread);
      // The transaction may be run again, but the checkpoint is not part of it.
      written ??= await this.agent.bulkUpdateState(placeOf(config), steps);
      const { values } = await this.agent.getState(written);
      await query(`UPDATE skillgate.threads SET "values" = $2, updated_at = now() WHERE thread_id = $1`, [
        thread,
        toApiJson(values),
      ]);
      return { checkpoint: written.configurable };
    });
  }
}

function toCommand({ goto, update, resume }: RunCommand): Command {
  const targets = [goto ?? []]
    .flat()
    .map((target) => (typeof target === "string" ? target : new Send(target.node, target.input)));
  return new Command({ goto: targets, update, resume });
}
