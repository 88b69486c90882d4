import { createSkillAgent, type SkillAgent } from "../adapters/graph/skill-agent.js";

const agent = await createSkillAgent({
  checkpointer: false,
  // Studio shows no custom events, so a broken edit is reported in the server's log.
  onEvent: (event) => event.type === "notice" && console.warn(event.message),
});

/**
 * The graph in langgraph.json. The server sets a checkpointer on what this gives, or none for a run with no thread.
 * Were that one shared object, a run that started at the same moment would lose its thread's state.
 */
export const graph = (): SkillAgent => agent.withConfig({}) as SkillAgent;
