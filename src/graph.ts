import { createSkillAgent, type SkillAgent } from "./agent/skill-agent.js";

/** The graph in langgraph.json. The server supplies the checkpointer. */
export const graph: SkillAgent = await createSkillAgent({ checkpointer: false });
