import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { StructuredToolInterface } from "@langchain/core/tools";
import type { BaseCheckpointSaver } from "@langchain/langgraph";
import type { Catalog } from "../../catalog/catalog.js";
import { type ConfigInput, loadConfig } from "../../config/config.js";
import { ModelSource } from "../../models/model-source.js";
import { createRuntime, type Runtime } from "../../runtime.js";
import type { ThreadStore } from "../../store/thread-store.js";
import type { OnEvent } from "../../telemetry/events.js";
import type { PreviewSection } from "../../tools/call-preview.js";
import type { ConfirmTrust } from "../../tools/sources/trust-gate.js";
import type { ToolCall } from "../../tools/tool.js";
import { Workspace } from "../../workspace/workspace.js";
import { buildGraph } from "./build-graph.js";
import { GuardedGraph, ThreadLocks } from "./guarded-graph.js";
import { AgentState, AgentStateInOwnStore } from "./state.js";

export interface SkillAgentOptions extends ConfigInput {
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
  /** @internal */
  maxFileBytes?: number;
}

interface Resources {
  runtime: Runtime;
  models: ModelSource;
  store?: { close(): void };
}

/** The compiled graph, with the resources that it owns. A subclass, so that `withConfig` keeps them. */
export class SkillAgent extends GuardedGraph {
  private readonly resources: Resources;

  constructor(fields: { resources: Resources; locks: ThreadLocks }) {
    super(fields);
    this.resources = fields.resources;
  }

  get catalog(): Catalog {
    return this.resources.runtime.catalog;
  }

  /** The folder of a thread's files. */
  workspace(thread: string): Workspace {
    return Workspace.of(this.resources.runtime.config, thread);
  }

  /** What a waiting call would do, for a person to read: a script, a diff or its arguments. */
  async previewCall(thread: string, call: Pick<ToolCall, "name" | "args">): Promise<PreviewSection[]> {
    // It is imported on first use, because most runs ask nothing and need no diff library.
    const { previewCall } = await import("../../tools/call-preview.js");
    return previewCall(call, { workspace: this.workspace(thread), secrets: this.resources.runtime.secrets });
  }

  /** Deletes the thread's messages, its workspace and its texts in the log, once no run is using it. */
  async deleteThread(thread: string): Promise<void> {
    const { runtime, store } = this.resources;
    const release = await this.locks.take(thread);
    try {
      if (typeof this.checkpointer === "object") await this.checkpointer.deleteThread(thread);
      // Our own store does this itself, for those who call its `deleteThread`.
      if (!store) await runtime.eraseThread(thread);
    } finally {
      release();
    }
  }

  /** A parent graph merges the list that a subgraph gives into its own, so an unload has to be spelled out. */
  override async invoke(...[input, options]: Parameters<GuardedGraph["invoke"]>): ReturnType<GuardedGraph["invoke"]> {
    const output = await super.invoke(input, options);
    const given = (input as { loadedSkills?: unknown } | null)?.loadedSkills;
    const load = output?.loadedSkills;
    if (!options?.configurable?.checkpoint_ns || !Array.isArray(given) || !Array.isArray(load)) return output;
    const unload = given.filter((name) => !load.includes(name));
    return unload.length ? { ...output, loadedSkills: { load, unload } as never } : output;
  }

  /** Names who is asked before an untrusted skill's code runs. With nobody to ask, it does not run. */
  askForTrust(confirm: ConfirmTrust): void {
    this.resources.runtime.trustGate.confirm = confirm;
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
    const { runtime, models, store } = this.resources;
    await Promise.all([runtime.close(), models.close()]);
    store?.close();
  }
}

export async function createSkillAgent(options: SkillAgentOptions = {}): Promise<SkillAgent> {
  const { model, tools = [], checkpointer, onEvent, workspaceHome, eventDatabase, maxFileBytes, ...settings } = options;
  const config = { ...loadConfig(settings), eventDatabase, maxFileBytes };
  config.workspaceHome = workspaceHome ?? config.home;
  const runtime = createRuntime(config, onEvent);
  const models = new ModelSource(config, model);
  const store =
    checkpointer === undefined
      ? new (await import("../../store/thread-store.js")).ThreadStore(config.home, runtime.eraseThread, config.dir)
      : undefined;
  return assembleAgent(runtime, models, { hostTools: tools, checkpointer, store });
}

/** For a caller that makes its own runtime and models. */
export function assembleAgent(
  runtime: Runtime,
  models: ModelSource,
  {
    hostTools = [],
    checkpointer,
    store,
  }: {
    hostTools?: readonly StructuredToolInterface[];
    checkpointer?: BaseCheckpointSaver | false;
    store?: ThreadStore;
  },
): SkillAgent {
  const locks = new ThreadLocks(store && ((thread) => store.tryLock(thread)));
  const graph = buildGraph(runtime, hostTools, models, store ? AgentStateInOwnStore : AgentState).compile({
    // With `false`, a subgraph could not use its parent's checkpointer either, and would start over after each pause.
    checkpointer: store ?? (checkpointer || undefined),
    name: "agent",
  });
  // `maxModelCalls` ends a turn, with a message, long before this does.
  const recursionLimit = 10 * (runtime.config.settings.maxModelCalls + 1);
  return new SkillAgent({ ...graph.withConfig({ recursionLimit }), resources: { runtime, models, store }, locks });
}
