import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import type { CatalogView } from "../catalog/view.js";
import { allowedSkills, type Caller, callerOf } from "../config/caller.js";
import type { EventBody } from "../telemetry/events.js";
import { sealEvent } from "../telemetry/seal-event.js";
import { Secrets } from "../telemetry/secrets.js";
import type { ThreadState } from "../thread/state.js";
import type { Toolbox } from "../tools/sources/skill-code.js";
import type { Tool } from "../tools/tool.js";
import { fingerprintOf } from "../util/fingerprint.js";
import { Workspace } from "../workspace/workspace.js";

/** Everything that one step works from, whichever adapter runs it. */
export interface Step {
  toolbox: Toolbox;
  hostTools: readonly Tool[];
  state: ThreadState;
  config: LangGraphRunnableConfig;
  thread: string;
  /** The thread and the place in a parent graph, whose parallel branches may each run this agent. */
  branch: string;
  /** Where the host names no user, each thread counts as one. */
  user: string;
  /** Absent for the operator. */
  caller?: Caller;
  /** The skills that this caller may see and use. */
  catalog: CatalogView;
  workspace: Workspace;
  /** A private event is for the operator alone. */
  emit(event: EventBody, options?: { isPrivate: boolean }): void;
}

export function createStep(
  toolbox: Toolbox,
  hostTools: readonly Tool[],
  {
    messages,
    loadedSkills = [],
    boundTools = [],
    toolOwners = [],
    skillVersions = {},
    waiting = {},
  }: Partial<ThreadState> & Pick<ThreadState, "messages">,
  config: LangGraphRunnableConfig,
): Step {
  // While a person was deciding, the skill may have been rolled back or removed.
  if (Object.keys(waiting).length > 0) toolbox.catalog.refresh();
  const { thread_id, checkpoint_ns = "", langgraph_auth_user, user_id } = config.configurable ?? {};
  const thread = String(thread_id ?? messages[0]?.id);
  const owner = langgraph_auth_user?.identity ?? user_id;
  const caller = callerOf(config.configurable);
  const allowed = allowedSkills(caller, toolbox.config.settings);
  // From the user's message, so that a turn keeps its id through a pause, a restart or a change of replica.
  const asked = messages.findLastIndex(({ type }) => type === "human");
  const trace = fingerprintOf(thread, messages[asked]?.id ?? String(asked)).slice(0, 16);
  const secrets = new Secrets(toolbox.secrets);
  for (const token of Object.values(caller?.credentials ?? {})) secrets.addNamed({ token });
  return {
    caller,
    get catalog() {
      const view = toolbox.catalog.rollouts.viewFor(thread, skillVersions);
      return allowed ? view.only(allowed) : view;
    },
    toolbox,
    hostTools,
    state: { messages, loadedSkills, boundTools, toolOwners, skillVersions, waiting },
    config,
    thread,
    // The namespace's last part names the running node.
    branch: JSON.stringify([thread, ...String(checkpoint_ns).split("|").slice(0, -1)]),
    user: owner ? `user:${owner}` : `thread:${thread}`,
    workspace: new Workspace(toolbox.config.workspaceHome, thread),
    emit(body, options) {
      try {
        const event = sealEvent(body, trace, thread, secrets);
        toolbox.log.add(event);
        toolbox.notify(event);
        if (!options?.isPrivate) config.writer?.(event);
      } catch (error) {
        toolbox.log.warn(error);
      }
    },
  };
}
