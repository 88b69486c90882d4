// langgraph/ holds the modules that langgraph.json points to, for `langgraphjs dev` and Studio.

import { createSkillAgent, type SkillAgent } from "../adapters/graph/skill-agent.js";

const agent = await createSkillAgent({
  checkpointer: false,
  // Studio shows no custom events, so a broken edit is reported in the server's log.
  onEvent: (event) => event.type === "notice" && console.warn(event.message),
});

/**
 * The graph that langgraph.json names. Each run gets its own copy, because the server sets a checkpointer on it (or
 * none, for a run with no thread). With one shared object, a run that started at the same moment would lose its state.
 */
export const graph = (): SkillAgent => agent.withConfig({}) as SkillAgent;
