import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, SystemMessage, type ToolMessage } from "@langchain/core/messages";
import { isStructuredTool, type StructuredToolInterface } from "@langchain/core/tools";
import { Command, type LangGraphRunnableConfig, StateSchema } from "@langchain/langgraph";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { loadConfig } from "../config/config.js";
import type { SettingsInput } from "../config/settings.js";
import type { SendRequest } from "../context/model-call.js";
import { modelNode } from "../context/model-node.js";
import { createStep } from "../context/step.js";
import { ModelSource } from "../models/model-source.js";
import type { OnEvent } from "../telemetry/events.js";
import { deriveBinding } from "../thread/binding.js";
import { skillFields } from "../thread/state.js";
import { hostTool } from "../tools/sources/host-tool.js";
import { Toolbox } from "../tools/sources/skill-code.js";
import type { ToolCall } from "../tools/tool.js";
import { boundState } from "../tools/tool-names.js";
import { askNode, openQuestions } from "./graph/approvals.js";
import { skillsNode } from "./graph/skills-node.js";
import { toolsNode } from "./graph/tools-node.js";

const stateSchema = new StateSchema(skillFields);

export type SkillsMiddleware = AgentMiddleware<typeof stateSchema> & { close(): Promise<void> };

/** Skills for LangChain's `createAgent`: the same steps as the graph. The agent's `tools` are the host's. */
export function skillsMiddleware({
  onEvent,
  ...settings
}: SettingsInput & { onEvent?: OnEvent } = {}): SkillsMiddleware {
  const toolbox = new Toolbox(loadConfig(settings), onEvent);
  const models = new ModelSource(toolbox.config);
  // Only wrapModelCall is shown all of the agent's tools, and a call may name one by an alias.
  const seenTools = new Map<string, StructuredToolInterface>();

  const middleware = createMiddleware({
    name: "skills",
    stateSchema,

    beforeModel: {
      canJumpTo: ["tools"],
      async hook(state, runtime) {
        const hostTools = [...seenTools.values()].map((tool) => hostTool(tool));
        const step = createStep(toolbox, hostTools, state, runtime as LangGraphRunnableConfig);
        const isPaused = openQuestions(step.state).length > 0 && state.messages.at(-1)?.type !== "human";
        return (isPaused ? { ...askNode(step), jumpTo: "tools" } : await skillsNode(step)) as never;
      },
    },

    async wrapModelCall(request, handler) {
      const own = request.tools.filter(isStructuredTool);
      for (const tool of own) seenTools.set(tool.name, tool);
      const state = { ...request.state, messages: request.messages };
      const hostTools = own.map((tool) => hostTool(tool));
      const step = createStep(toolbox, hostTools, state, request.runtime as LangGraphRunnableConfig);
      // Not `currentBinding`: beforeModel bound only the host's tools that had been seen by then.
      const binding = await deriveBinding(step);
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
      const reply = await modelNode({ ...step, state: { ...step.state, ...bound } }, binding, access);
      if (!AIMessage.isInstance(response)) return (response as AIMessage | undefined) ?? reply;
      if (bound.toolOwners.join() === step.state.toolOwners.join()) return reply;
      // Beside a returned Command, createAgent stores the handler's own message, so the repairs go into that.
      Object.assign(response, reply, { tool_call_chunks: [] });
      return new Command({ update: { ...bound } });
    },

    async wrapToolCall(request, handler) {
      const { toolCall, state, runtime } = request;
      if (isStructuredTool(request.tool)) seenTools.set(request.tool.name, request.tool);
      const hostTools = [...seenTools.values()].map((tool) =>
        hostTool(tool, async (args, { callId: id }) =>
          handler({ ...request, tool, toolCall: { id, name: tool.name, args } }),
        ),
      );
      const step = createStep(toolbox, hostTools, state, runtime as LangGraphRunnableConfig);
      const { update, results } = await toolsNode(step, [toolCall as ToolCall]);
      const command = results[0]?.command;
      if (command && !update.waiting) return command;
      if (!update.loadedSkills && !update.waiting) return update.messages?.[0] as ToolMessage;
      return new Command({ update: { ...command?.update, ...update } });
    },
  });
  return Object.assign(middleware, { close: () => toolbox.close() });
}
