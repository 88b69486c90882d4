// The public API of the `skillgate` package. docs/architecture.md is the map of this folder.
export type { ApprovalRequest } from "./adapters/graph/approvals.js";
export { createSkillAgent, type SkillAgent, type SkillAgentOptions } from "./adapters/graph/skill-agent.js";
export { AgentState as SkillState } from "./adapters/graph/state.js";
export { openCatalog } from "./adapters/open-catalog.js";
export type { Catalog } from "./catalog/catalog.js";
export type { Diagnostic, Skill } from "./catalog/skill.js";
export type { AgentEvent } from "./telemetry/events.js";
export type { Decision } from "./tools/pipeline/pending-call.js";
export type { LocalTool, LocalToolContext } from "./tools/sources/local/definition.js";
export { SkillgateError } from "./util/errors.js";
