import { SystemMessage, type ToolMessage } from "@langchain/core/messages";
import { isStructuredTool } from "@langchain/core/tools";
import { Command, type LangGraphRunnableConfig, StateSchema } from "@langchain/langgraph";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { modelNode } from "./agent/model-node.js";
import { skillsNode } from "./agent/skills-node.js";
import { changeSkills, skillFields } from "./agent/state.js";
import { createStep } from "./agent/step.js";
import { toolsNode } from "./agent/tools-node.js";
import { loadConfig } from "./config.js";
import type { Emit } from "./events.js";
import type { SettingsInput } from "./settings.js";
import { hostTool } from "./tools/host-tool.js";
import type { ToolCall } from "./tools/tool.js";
import { Toolbox } from "./tools/toolbox.js";

const stateSchema = new StateSchema(skillFields);

export type SkillsMiddleware = AgentMiddleware<typeof stateSchema> & { close(): Promise<void> };

/** Skills for LangChain's `createAgent`: the same three steps as the graph. The agent's `tools` are the host's. */
export function skillsMiddleware({ onEvent, ...settings }: SettingsInput & { onEvent?: Emit } = {}): SkillsMiddleware {
  const toolbox = new Toolbox(loadConfig(settings), onEvent);
  const middleware = createMiddleware({
    name: "skills",
    stateSchema,

    async wrapModelCall(request, handler) {
      const hostTools = request.tools.filter(isStructuredTool).map((tool) => hostTool(tool));
      const config = request.runtime as LangGraphRunnableConfig;
      const before = createStep(toolbox, hostTools, { ...request.state, messages: request.messages }, config);
      const update = await skillsNode(before);
      const state = {
        messages: [...request.messages.slice(0, request.messages.length - update.messages.length), ...update.messages],
        loadedSkills: changeSkills(before.state.loadedSkills, update.loadedSkills),
        boundTools: update.boundTools,
      };
      let wasSent = false;
      const reply = await modelNode({ ...before, state }, async ({ system, messages, tools }) => {
        wasSent = true;
        const { systemMessage } = request;
        return handler({
          ...request,
          systemMessage: systemMessage.text ? systemMessage.concat(`\n\n${system}`) : new SystemMessage(system),
          messages,
          tools: [...request.tools.filter((tool) => !isStructuredTool(tool)), ...(tools as never[])],
        });
      });
      // createAgent stores the handler's reply beside a returned Command.
      return wasSent ? new Command({ update }) : reply;
    },

    async wrapToolCall(request, handler) {
      const { tool, toolCall, state, runtime } = request;
      const hostTools = isStructuredTool(tool)
        ? [hostTool(tool, async (args) => handler({ ...request, toolCall: { ...toolCall, args } }))]
        : [];
      const step = createStep(toolbox, hostTools, state, runtime as LangGraphRunnableConfig);
      const { update, results } = await toolsNode(step, [toolCall as ToolCall]);
      if (update.loadedSkills) return new Command({ update });
      return results[0]?.command ?? (update.messages?.[0] as ToolMessage);
    },
  });
  return Object.assign(middleware, { close: () => toolbox.close() });
}
