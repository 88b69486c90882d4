import { type AIMessage, SystemMessage } from "@langchain/core/messages";
import { END, type LangGraphRunnableConfig, START, StateGraph } from "@langchain/langgraph";
import type { ModelSource } from "../models/model-source.js";
import type { Tool, ToolCall } from "../tools/tool.js";
import type { Toolbox } from "../tools/toolbox.js";
import { modelNode } from "./model-node.js";
import { skillsNode } from "./skills-node.js";
import { AgentState, type ThreadState, type ThreadUpdate } from "./state.js";
import { createStep, type Step } from "./step.js";
import { toolsNode } from "./tools-node.js";

export type AgentGraph = StateGraph<
  typeof AgentState,
  ThreadState,
  typeof AgentState.Update,
  typeof START | "skills" | "model" | "tools"
>;

const callsOf = ({ messages }: ThreadState): ToolCall[] =>
  ((messages.at(-1) as AIMessage | undefined)?.tool_calls ?? []) as ToolCall[];

export function buildGraph(toolbox: Toolbox, hostTools: readonly Tool[], models: ModelSource): AgentGraph {
  const node =
    (run: (step: Step) => Promise<ThreadUpdate>) =>
    (state: ThreadState, config: LangGraphRunnableConfig): Promise<ThreadUpdate> =>
      run(createStep(toolbox, hostTools, state, config));

  const model = async (step: Step): Promise<ThreadUpdate> => {
    const chatModel = await models.get();
    const reply = await modelNode(step, async ({ system, messages, tools }) => {
      const bound = (tools.length && chatModel.bindTools?.(tools)) || chatModel;
      return bound.invoke(system ? [new SystemMessage(system), ...messages] : messages, step.config);
    });
    return { messages: [reply] };
  };

  return new StateGraph(AgentState)
    .addNode("skills", node(skillsNode))
    .addNode("model", node(model))
    .addNode(
      "tools",
      node(async (step) => (await toolsNode(step, callsOf(step.state))).update),
    )
    .addEdge(START, "skills")
    .addEdge("skills", "model")
    .addConditionalEdges("model", (state) => (callsOf(state).length ? "tools" : END), ["tools", END])
    .addEdge("tools", "skills") as unknown as AgentGraph;
}
