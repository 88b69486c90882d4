import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import type { Emit } from "../events.js";
import type { Tool } from "../tools/tool.js";
import type { Toolbox } from "../tools/toolbox.js";
import type { ThreadState } from "./state.js";

/** Everything that one step works from, whichever adapter runs it. */
export interface Step {
  toolbox: Toolbox;
  hostTools: readonly Tool[];
  state: ThreadState;
  config: LangGraphRunnableConfig;
  emit: Emit;
}

export function createStep(
  toolbox: Toolbox,
  hostTools: readonly Tool[],
  { messages, loadedSkills = [], boundTools = [] }: Partial<ThreadState> & Pick<ThreadState, "messages">,
  config: LangGraphRunnableConfig,
): Step {
  const state = { messages, loadedSkills, boundTools };
  const emit: Emit = (event) => {
    config.writer?.(event);
    toolbox.onEvent?.(event);
  };
  return { toolbox, hostTools, state, config, emit };
}
