import { randomUUID } from "node:crypto";
import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { type BaseCheckpointSaver, CompiledStateGraph, getConfig } from "@langchain/langgraph";
import type { Catalog } from "../../catalog/catalog.js";
import { loadConfig } from "../../config/config.js";
import type { SettingsInput } from "../../config/settings.js";
import { ModelSource } from "../../models/model-source.js";
import type { ThreadStore } from "../../store/thread-store.js";
import type { OnEvent } from "../../telemetry/events.js";
import { AgentState, AgentStateInOwnStore } from "../../thread/state.js";
import { hostTool } from "../../tools/sources/host-tool.js";
import { Toolbox } from "../../tools/sources/skill-code.js";
import type { ConfirmTrust } from "../../tools/sources/trust-gate.js";
import type { Tool } from "../../tools/tool.js";
import { Workspace } from "../../workspace/workspace.js";
import { type AgentGraph, buildGraph } from "./build-graph.js";
import { ThreadTurns } from "./thread-turns.js";

export interface SkillAgentOptions extends SettingsInput {
  /** Default: the endpoint in the environment, else the embedded model. */
  model?: BaseChatModel;
  /** Always bound, unless a skill names one in `metadata.include_tools`. */
  tools?: readonly StructuredToolInterface[];
  /** Default: SQLite, in the home folder. `false` keeps no threads. */
  checkpointer?: BaseCheckpointSaver | false;
  /** Receives the events of every thread, whether or not its client streams them. */
  onEvent?: OnEvent;
  /** Where the folder of workspaces is, if not in the home folder. */
  workspaceHome?: string;
  /** @internal */
  eventDatabase?: string;
}

type Compiled = ReturnType<AgentGraph["compile"]>;

interface Resources {
  toolbox: Toolbox;
  models: ModelSource;
  turns: ThreadTurns;
  store?: { close(): void };
}

/** The compiled graph, with the resources that it owns. A subclass, so that `withConfig` keeps them. */
export class SkillAgent extends (CompiledStateGraph as unknown as new (fields: object) => Compiled) {
  private readonly resources: Resources;

  constructor(fields: { resources: Resources }) {
    super(fields);
    this.resources = fields.resources;
  }

  get catalog(): Catalog {
    return this.resources.toolbox.catalog;
  }

  /** The folder of a thread's files. */
  workspace(thread: string): Workspace {
    return new Workspace(this.resources.toolbox.config.workspaceHome, thread);
  }

  /** Names who is asked before an untrusted skill's code runs. With nobody to ask, it does not run. */
  askForTrust(confirm: ConfirmTrust): void {
    this.resources.toolbox.trustGate.confirm = confirm;
  }

  /** Downloads and loads the embedded model, if that is in use, rather than during the first turn. */
  async prepareModel(signal?: AbortSignal): Promise<void> {
    const { models } = this.resources;
    const cancel = (): Promise<void> => models.close();
    signal?.addEventListener("abort", cancel);
    await models.get().finally(() => signal?.removeEventListener("abort", cancel));
  }

  /** Closes MCP servers, tool workers, the embedded model and the default database. */
  async close(): Promise<void> {
    const { toolbox, models, store } = this.resources;
    await Promise.all([toolbox.close(), models.close()]);
    store?.close();
  }

  override async *_streamIterator(...[input, options]: Parameters<Compiled["_streamIterator"]>): AsyncGenerator<never> {
    const outer = getConfig()?.configurable;
    const given = options?.configurable?.thread_id ?? this.config?.configurable?.thread_id ?? outer?.thread_id;
    // A call that names no thread gets a new one.
    const configurable = { ...options?.configurable, thread_id: given ?? randomUUID() };
    // As a subgraph, it runs within its parent's turn.
    const isOwnRun = given && this.checkpointer && given !== outer?.thread_id;
    const release = isOwnRun ? await this.resources.turns.take(String(given), options?.signal) : undefined;
    // Each step is stored before the next begins, so that a call runs only once the store says that it may have.
    const durability = options?.durability ?? (options?.checkpointDuring === undefined ? "sync" : undefined);
    const run = super._streamIterator(input, { ...options, configurable, durability }) as AsyncGenerator<never>;
    // A caller who cancels may never read the stream again.
    const end = (): void => void Promise.allSettled([run.return(undefined)]).then(release);
    options?.signal?.addEventListener("abort", end);
    try {
      yield* run;
      options?.signal?.throwIfAborted();
    } finally {
      options?.signal?.removeEventListener("abort", end);
      release?.();
    }
  }
}

export async function createSkillAgent(options: SkillAgentOptions = {}): Promise<SkillAgent> {
  const { model, tools = [], checkpointer, onEvent, workspaceHome, eventDatabase, ...settings } = options;
  const config = { ...loadConfig(settings), eventDatabase };
  config.workspaceHome = workspaceHome ?? config.home;
  const toolbox = new Toolbox(config, onEvent);
  const models = new ModelSource(config, model);
  const store =
    checkpointer === undefined ? new (await import("../../store/thread-store.js")).ThreadStore(config.home) : undefined;
  return assembleAgent(toolbox, models, { hostTools: tools.map((tool) => hostTool(tool)), checkpointer, store });
}

/** For a caller that makes its own toolbox and models. */
export function assembleAgent(
  toolbox: Toolbox,
  models: ModelSource,
  {
    hostTools = [],
    checkpointer,
    store,
  }: { hostTools?: Tool[]; checkpointer?: BaseCheckpointSaver | false; store?: ThreadStore },
): SkillAgent {
  const turns = new ThreadTurns(store && ((thread) => store.tryLock(thread)));
  const graph = buildGraph(toolbox, hostTools, models, store ? AgentStateInOwnStore : AgentState).compile({
    checkpointer: store ?? checkpointer,
    name: "agent",
  });
  // `maxModelCalls` ends a turn, with a message, long before this does.
  const recursionLimit = 10 * (toolbox.config.settings.maxModelCalls + 1);
  return new SkillAgent({ ...graph.withConfig({ recursionLimit }), resources: { toolbox, models, store, turns } });
}
