export type { ApprovalRequest } from "./agent/approvals.js";
export { createSkillAgent, type SkillAgent, type SkillAgentOptions } from "./agent/skill-agent.js";
export type { Catalog } from "./catalog/catalog.js";
export type { Diagnostic, Skill } from "./catalog/skill.js";
export { SkillgateError } from "./errors.js";
export type { AgentEvent } from "./events.js";
export { openCatalog } from "./open-catalog.js";
export type { Decision } from "./tools/journal.js";
export type { LocalTool, LocalToolContext } from "./tools/local/definition.js";
