import { createSkillAgent, type SkillAgent } from "./agent/skill-agent.js";

/** The graph in langgraph.json. The server supplies the checkpointer. */
export const graph: SkillAgent = await createSkillAgent({
  checkpointer: false,
  // Studio shows no custom events, so a broken edit is reported in the server's log.
  onEvent: (event) => event.type === "notice" && console.warn(event.message),
});
