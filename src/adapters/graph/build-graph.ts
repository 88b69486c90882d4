// This folder is the LangGraph adapter over `ThreadSkills`: START → skills → model → END, and model → tools → skills.
import { type BaseMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { END, isGraphInterrupt, type LangGraphRunnableConfig, START, StateGraph } from "@langchain/langgraph";
import { saveLongPastes } from "../../context/long-pastes.js";
import type { SendRequest } from "../../context/model-call.js";
import { nextReply } from "../../context/next-reply.js";
import type { Step } from "../../context/request.js";
import type { ModelSource } from "../../models/model-source.js";
import type { RunSubagent, ThreadOptions, ThreadServices } from "../../thread/thread-skills.js";
import { hostSource } from "../../tools/sources/host-tool.js";
import { SkillgateError } from "../../util/errors.js";
import { askPerson } from "./approvals.js";
import { openStep, replyUpdate, skillsNode, toolsNode, unansweredCalls } from "./nodes.js";
import { AgentState, type ThreadState, type ThreadUpdate } from "./state.js";
import { subagentRunner } from "./subagent.js";

export type AgentGraph = StateGraph<
  typeof AgentState,
  ThreadState,
  typeof AgentState.Update,
  typeof START | "skills" | "model" | "tools"
>;

type Node<Input> = (input: Input, config: LangGraphRunnableConfig) => Promise<ThreadUpdate>;

/** What runs the `delegate` calls of an agent with this conversation. A small model cannot make use of sub-agents. */
export function subagentsOf(
  services: ThreadServices,
  hostTools: readonly StructuredToolInterface[],
  models: ModelSource,
  history: BaseMessage[],
): RunSubagent | undefined {
  if (models.hasSmallModel) return undefined;
  return subagentRunner((state, thread, config) => {
    const graph = buildGraph(services, hostTools, models, AgentState, thread);
    return graph.compile({ checkpointer: false, name: "subagent" }).invoke(state, config) as Promise<ThreadState>;
  }, history);
}

/** With `subagent`, the graph runs with those options, and ends where it would otherwise ask a person. */
export function buildGraph(
  services: ThreadServices,
  hostTools: readonly StructuredToolInterface[],
  models: ModelSource,
  stateSchema: typeof AgentState,
  subagent?: Partial<ThreadOptions>,
): AgentGraph {
  const node =
    (run: Node<Step>): Node<ThreadState> =>
    (state, config) => {
      const toolSource = hostSource(hostTools, {
        // The host's tool gets the same runtime as it would from LangGraph's ToolNode.
        invoke: (tool, args, { callId: id, signal }) =>
          tool
            .invoke({ type: "tool_call", id, name: tool.name, args }, {
              ...config,
              signal,
              config,
              toolCallId: id,
              state,
            } as RunnableConfig)
            .catch((error) => {
              // LangGraph resumes an interrupt from a checkpoint. A sub-agent has none, so all its calls would run again.
              if (!subagent || !isGraphInterrupt(error)) throw error;
              throw new SkillgateError(
                `${tool.name} stopped to ask a person, which it cannot do in a sub-agent. Leave it to the main agent.`,
              );
            }),
      });
      const runSubagent = subagentsOf(services, hostTools, models, state.messages);
      return run(openStep(services, state, config, { ...subagent, toolSource, runSubagent }), config);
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
  const afterTools = ({ messages, waiting }: ThreadState): string => {
    if (subagent && Object.values(waiting).some(({ questions }) => questions.length)) return END;
    return unansweredCalls(messages).length ? "tools" : endsTurn(messages.at(-1)) ? END : "skills";
  };

  const graph = new StateGraph(stateSchema)
    .addNode("skills", node(skills))
    .addNode("model", node(model))
    .addNode("tools", node(tools))
    .addEdge("skills", "model")
    .addConditionalEdges("model", afterModel, ["tools", END])
    .addConditionalEdges(
      "tools",
      afterTools,
      turnEnders.length || subagent ? ["skills", "tools", END] : ["skills", "tools"],
    );
  // A sub-agent has no checkpoints, so after a pause it starts again, at the calls that were waiting.
  if (subagent) graph.addConditionalEdges(START, afterTools, ["skills", "tools", END]);
  else graph.addEdge(START, "skills");
  return graph as unknown as AgentGraph;
}
