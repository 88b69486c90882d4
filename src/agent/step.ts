import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import { allowedSkills, type Caller, callerOf } from "../caller.js";
import type { CatalogView } from "../catalog/view.js";
import type { Emit } from "../events.js";
import { Workspace } from "../store/workspace.js";
import type { Tool } from "../tools/tool.js";
import type { Toolbox } from "../tools/toolbox.js";
import type { ThreadState } from "./state.js";

/** Everything that one step works from, whichever adapter runs it. */
export interface Step {
  toolbox: Toolbox;
  hostTools: readonly Tool[];
  state: ThreadState;
  config: LangGraphRunnableConfig;
  thread: string;
  /** Where the host names no user, each thread counts as one. */
  user: string;
  /** Absent for the operator. */
  caller?: Caller;
  /** The skills that this caller may see and use. */
  catalog: CatalogView;
  workspace: Workspace;
  emit: Emit;
}

export function createStep(
  toolbox: Toolbox,
  hostTools: readonly Tool[],
  {
    messages,
    loadedSkills = [],
    boundTools = [],
    toolOwners = [],
    waiting = {},
  }: Partial<ThreadState> & Pick<ThreadState, "messages">,
  config: LangGraphRunnableConfig,
): Step {
  const { thread_id, langgraph_auth_user, user_id } = config.configurable ?? {};
  const thread = String(thread_id ?? messages[0]?.id);
  const owner = langgraph_auth_user?.identity ?? user_id;
  const caller = callerOf(config.configurable);
  const allowed = allowedSkills(caller, toolbox.config.settings);
  return {
    caller,
    get catalog() {
      return allowed ? toolbox.catalog.view.only(allowed) : toolbox.catalog.view;
    },
    toolbox,
    hostTools,
    state: { messages, loadedSkills, boundTools, toolOwners, waiting },
    config,
    thread,
    user: owner ? `user:${owner}` : `thread:${thread}`,
    workspace: new Workspace(toolbox.config.workspaceHome, thread),
    emit(event) {
      config.writer?.(event);
      toolbox.onEvent?.(event);
    },
  };
}
