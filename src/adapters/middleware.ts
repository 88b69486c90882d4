// This folder has the ways in to `ThreadSkills`: the graph, this middleware, the MCP server and `skillgate call`.

import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage, SystemMessage, type ToolMessage } from "@langchain/core/messages";
import { isStructuredTool, type StructuredToolInterface } from "@langchain/core/tools";
import { Command, type LangGraphRunnableConfig, StateSchema } from "@langchain/langgraph";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { type ConfigInput, loadConfig } from "../config/config.js";
import { saveLongPastes } from "../context/long-pastes.js";
import type { SendRequest } from "../context/model-call.js";
import { nextReply } from "../context/next-reply.js";
import { ModelSource } from "../models/model-source.js";
import { createRuntime } from "../runtime.js";
import type { OnEvent } from "../telemetry/events.js";
import { deriveBinding } from "../thread/binding.js";
import { type HostRunner, hostSource } from "../tools/sources/host-tool.js";
import type { ToolCall } from "../tools/tool.js";
import { boundState } from "../tools/tool-names.js";
import { SkillgateError } from "../util/errors.js";
import { askPerson } from "./graph/approvals.js";
import { subagentsOf } from "./graph/build-graph.js";
import { openStep, replyUpdate, skillsNode, toolsNode } from "./graph/nodes.js";
import { skillFields } from "./graph/state.js";
import { replyWithUpdate } from "./reply-with-update.js";

const stateSchema = new StateSchema(skillFields);

/** For the hooks that list the host's tools and run none. */
const listOnly: HostRunner = {
  isScheduledByHost: true,
  invoke: () => Promise.reject(new Error("Only wrapToolCall runs the host's tools.")),
};

const noModelYet = (): Promise<never> =>
  Promise.reject(
    new SkillgateError("The sub-agent cannot go on after a restart, because skillsMiddleware has no subagentModel."),
  );

export interface SkillsMiddlewareOptions extends ConfigInput {
  onEvent?: OnEvent;
  /** The model of sub-agents. Default: the agent's, which a new process knows only from its first model call on. */
  subagentModel?: BaseChatModel;
}

export type SkillsMiddleware = AgentMiddleware<typeof stateSchema> & { close(): Promise<void> };

/** Skills for LangChain's `createAgent`: the same steps as the graph. The agent's `tools` are the host's. */
export function skillsMiddleware({
  onEvent,
  subagentModel,
  ...settings
}: SkillsMiddlewareOptions = {}): SkillsMiddleware {
  const runtime = createRuntime(loadConfig(settings), onEvent);
  const models = new ModelSource(runtime.config);
  // Only wrapModelCall is shown all of the agent's tools, and a call may name one by an alias.
  const seenTools = new Map<string, StructuredToolInterface>();
  const loadsByReply = new WeakMap<BaseMessage, Set<string>>();

  let agentModel: BaseChatModel | undefined;
  /** A sub-agent gets none of the host's tools, because the host's own middleware could not guard them there. */
  const open: typeof openStep = (services, state, config, options) => {
    const model = subagentModel ?? agentModel;
    const runSubagent = model
      ? subagentsOf(services, [], new ModelSource(services.config, model), state.messages)
      : noModelYet;
    return openStep(services, state, config, { ...options, runSubagent });
  };

  const middleware = createMiddleware({
    name: "skills",
    stateSchema,

    beforeModel: {
      canJumpTo: ["tools"],
      async hook(state, agentRuntime) {
        const config = agentRuntime as LangGraphRunnableConfig;
        const step = open(runtime, state, config, { toolSource: hostSource([...seenTools.values()], listOnly) });
        const isPaused = step.thread.openQuestions.length > 0 && state.messages.at(-1)?.type !== "human";
        return (isPaused ? { ...askPerson(step.thread, config), jumpTo: "tools" } : await skillsNode(step)) as never;
      },
    },

    async wrapModelCall(request, handler) {
      agentModel = request.model as BaseChatModel;
      const hostTools = request.tools.filter(isStructuredTool);
      for (const tool of hostTools) seenTools.set(tool.name, tool);
      const state = { ...request.state, messages: request.messages };
      const config = request.runtime as LangGraphRunnableConfig;
      const { thread, messages } = open(runtime, state, config, { toolSource: hostSource(hostTools, listOnly) });
      await saveLongPastes({ thread, messages }, async () => models.windowOf(request.model as BaseChatModel));
      // The tools are bound again, because beforeModel knew only those of the host that had been seen by then.
      const binding = await deriveBinding(thread, thread.state.loadedSkills);
      const bound = boundState(binding.tools);
      let response: unknown;
      const send: SendRequest = async (model, { system, messages, tools, toolChoice }) => {
        const { systemMessage } = request;
        response = await handler({
          ...request,
          model,
          // A structured response is itself a call, and would meet the demand with made-up values.
          // With `undefined`, LangChain would use the agent's own format again.
          ...(toolChoice && { toolChoice, responseFormat: null as never }),
          systemMessage: systemMessage.text ? systemMessage.concat(`\n\n${system}`) : new SystemMessage(system),
          messages,
          tools: [...request.tools.filter((tool) => !isStructuredTool(tool)), ...(tools as never[])],
        });
        return AIMessage.isInstance(response) ? response : new AIMessage("A structured response.");
      };
      const access = { models, model: request.model as BaseChatModel, send };
      const reply = await nextReply({ thread: thread.with(bound), messages }, binding, access);
      if (!AIMessage.isInstance(response)) return (response as AIMessage | undefined) ?? reply;
      const { loadedSkills } = replyUpdate(reply);
      if (!loadedSkills && bound.toolOwners.join() === thread.state.toolOwners.join()) return reply;
      return replyWithUpdate(response, reply, { ...bound, ...(loadedSkills && { loadedSkills }) });
    },

    async wrapToolCall(request, handler) {
      const { toolCall, state } = request;
      if (isStructuredTool(request.tool)) seenTools.set(request.tool.name, request.tool);
      const toolSource = hostSource([...seenTools.values()], {
        isScheduledByHost: true,
        invoke: async (tool, args, { callId: id }) =>
          handler({ ...request, tool, toolCall: { id, name: tool.name, args } }),
      });
      const reply = state.messages.findLast(AIMessage.isInstance);
      const reportedLoads = (reply && loadsByReply.get(reply)) ?? new Set();
      if (reply) loadsByReply.set(reply, reportedLoads);
      const step = open(runtime, state, request.runtime as LangGraphRunnableConfig, { toolSource, reportedLoads });
      const { update, results } = await toolsNode(step, [toolCall as ToolCall]);
      const command = results[0]?.command;
      if (command && !update.waiting) return command;
      if (!update.loadedSkills && !update.waiting) return update.messages?.[0] as ToolMessage;
      return new Command({ update: { ...command?.update, ...update } });
    },
  });
  return Object.assign(middleware, { close: () => runtime.close() });
}
