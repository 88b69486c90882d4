// This folder is the LangGraph adapter over `ThreadSkills`: START → skills → model → END, and model → tools → skills.
import { type BaseMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { END, type LangGraphRunnableConfig, START, StateGraph } from "@langchain/langgraph";
import { saveLongPastes } from "../../context/long-pastes.js";
import type { SendRequest } from "../../context/model-call.js";
import { nextReply } from "../../context/next-reply.js";
import type { Step } from "../../context/request.js";
import type { ModelSource } from "../../models/model-source.js";
import type { ThreadServices } from "../../thread/thread-skills.js";
import { hostSource } from "../../tools/sources/host-tool.js";
import { askPerson } from "./approvals.js";
import { openStep, replyUpdate, skillsNode, toolsNode, unansweredCalls } from "./nodes.js";
import type { AgentState, ThreadState, ThreadUpdate } from "./state.js";

export type AgentGraph = StateGraph<
  typeof AgentState,
  ThreadState,
  typeof AgentState.Update,
  typeof START | "skills" | "model" | "tools"
>;

type Node<Input> = (input: Input, config: LangGraphRunnableConfig) => Promise<ThreadUpdate>;

export function buildGraph(
  services: ThreadServices,
  hostTools: readonly StructuredToolInterface[],
  models: ModelSource,
  stateSchema: typeof AgentState,
): AgentGraph {
  const node =
    (run: Node<Step>): Node<ThreadState> =>
    (state, config) => {
      const toolSource = hostSource(hostTools, {
        // The host's tool gets the same runtime as it would from LangGraph's ToolNode.
        invoke: (tool, args, { callId: id, signal }) =>
          tool.invoke({ type: "tool_call", id, name: tool.name, args }, {
            ...config,
            signal,
            config,
            toolCallId: id,
            state,
          } as RunnableConfig),
      });
      return run(openStep(services, state, config, { toolSource }), config);
    };

  const skills: Node<Step> = async (step) => {
    await saveLongPastes(step, async () => models.windowOf(await models.get()));
    return skillsNode(step);
  };

  const model: Node<Step> = async (step, config) => {
    const send: SendRequest = async (chatModel, { system, messages, tools, toolChoice }) => {
      const bound =
        (tools.length && chatModel.bindTools?.(tools, toolChoice && { tool_choice: toolChoice })) || chatModel;
      // A demanded call is checked before it stands, so clients must not see it as it is written.
      const options = toolChoice ? { ...config, tags: [...(config.tags ?? []), "nostream"] } : config;
      return bound.invoke(system ? [new SystemMessage(system), ...messages] : messages, options);
    };
    const access = { models, model: await models.get(), send };
    return replyUpdate(await nextReply(step, await step.thread.tools(), access));
  };

  // A pause takes three visits: one stores the question, one asks it, and one runs the decided call.
  const tools: Node<Step> = async (step, config) =>
    step.thread.openQuestions.length
      ? askPerson(step.thread, config)
      : (await toolsNode(step, unansweredCalls(step.messages))).update;

  const turnEnders = hostTools.flatMap(({ name, returnDirect }) => (returnDirect ? [name] : []));
  const endsTurn = (message?: BaseMessage): boolean =>
    ToolMessage.isInstance(message) && message.status !== "error" && turnEnders.includes(message.name ?? "");
  const afterModel = ({ messages }: ThreadState): string => (unansweredCalls(messages).length ? "tools" : END);
  const afterTools = ({ messages }: ThreadState): string =>
    unansweredCalls(messages).length ? "tools" : endsTurn(messages.at(-1)) ? END : "skills";

  return new StateGraph(stateSchema)
    .addNode("skills", node(skills))
    .addNode("model", node(model))
    .addNode("tools", node(tools))
    .addEdge(START, "skills")
    .addEdge("skills", "model")
    .addConditionalEdges("model", afterModel, ["tools", END])
    .addConditionalEdges(
      "tools",
      afterTools,
      turnEnders.length ? ["skills", "tools", END] : ["skills", "tools"],
    ) as unknown as AgentGraph;
}
