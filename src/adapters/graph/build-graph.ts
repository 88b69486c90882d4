import { type BaseMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { END, type LangGraphRunnableConfig, START, StateGraph } from "@langchain/langgraph";
import type { SendRequest } from "../../context/model-call.js";
import { modelNode } from "../../context/model-node.js";
import { createStep, type Step } from "../../context/step.js";
import type { ModelSource } from "../../models/model-source.js";
import { currentBinding } from "../../thread/binding.js";
import type { AgentState, ThreadState, ThreadUpdate } from "../../thread/state.js";
import type { Toolbox } from "../../tools/sources/skill-code.js";
import type { Tool } from "../../tools/tool.js";
import { askNode, openQuestions } from "./approvals.js";
import { skillsNode } from "./skills-node.js";
import { toolsNode, unansweredCalls } from "./tools-node.js";

export type AgentGraph = StateGraph<
  typeof AgentState,
  ThreadState,
  typeof AgentState.Update,
  typeof START | "skills" | "model" | "tools"
>;

export function buildGraph(
  toolbox: Toolbox,
  hostTools: readonly Tool[],
  models: ModelSource,
  state: typeof AgentState,
): AgentGraph {
  const node =
    (run: (step: Step) => Promise<ThreadUpdate>) =>
    (state: ThreadState, config: LangGraphRunnableConfig): Promise<ThreadUpdate> =>
      run(createStep(toolbox, hostTools, state, config));

  const model = async (step: Step): Promise<ThreadUpdate> => {
    const send: SendRequest = async (chatModel, { system, messages, tools, toolChoice }) => {
      const bound =
        (tools.length && chatModel.bindTools?.(tools, toolChoice && { tool_choice: toolChoice })) || chatModel;
      // A demanded call is checked before it stands, so clients must not see it as it is written.
      const config = toolChoice ? { ...step.config, tags: [...(step.config.tags ?? []), "nostream"] } : step.config;
      return bound.invoke(system ? [new SystemMessage(system), ...messages] : messages, config);
    };
    const access = { models, model: await models.get(), send };
    return { messages: [await modelNode(step, await currentBinding(step), access)] };
  };

  const tools = async (step: Step): Promise<ThreadUpdate> =>
    openQuestions(step.state).length
      ? askNode(step)
      : (await toolsNode(step, unansweredCalls(step.state.messages))).update;
  const afterModel = ({ messages }: ThreadState): string => (unansweredCalls(messages).length ? "tools" : END);
  const endsTurn = (message?: BaseMessage): boolean =>
    ToolMessage.isInstance(message) &&
    message.status !== "error" &&
    hostTools.some((tool) => tool.endsTurn && tool.name === message.name);
  // `tools` runs again while calls are left that wait for a person.
  const afterTools = ({ messages }: ThreadState): string =>
    unansweredCalls(messages).length ? "tools" : endsTurn(messages.at(-1)) ? END : "skills";

  return new StateGraph(state)
    .addNode("skills", node(skillsNode))
    .addNode("model", node(model))
    .addNode("tools", node(tools))
    .addEdge(START, "skills")
    .addEdge("skills", "model")
    .addConditionalEdges("model", afterModel, ["tools", END])
    .addConditionalEdges(
      "tools",
      afterTools,
      hostTools.some((tool) => tool.endsTurn) ? ["skills", "tools", END] : ["skills", "tools"],
    ) as unknown as AgentGraph;
}
