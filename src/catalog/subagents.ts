import type { Skill } from "./skill.js";
import { CatalogView } from "./view.js";

// These are what Claude Code, Codex, OpenClaw and Cline call the tools, and how authors ask for them in prose.
const subagentTool = /^(delegate|Task|Agent|sessions_spawn|spawn_agent)(\(|$)/;
const subagentWords = /sub-?agent|\b(Task|Agent)`? tool\b|sessions_spawn|spawn_agent|子\s?(代理|智能体|agent)/i;
const questionTool = /AskUserQuestion|\bask_user\b|request_user_input|ask_followup_question/;

const viewsWithStubs = new WeakMap<CatalogView, CatalogView>();

export function wantsSubagents(skill: Skill): boolean {
  return toolsNamedBy(skill).some((name) => subagentTool.test(name)) || subagentWords.test(skill.body);
}

export function wantsQuestions(skill: Skill): boolean {
  return [...toolsNamedBy(skill), skill.body].some((text) => questionTool.test(text));
}

/** A forked skill's `tools` are for its sub-agent, and not for the agent that holds its stub. */
function toolsNamedBy({ allowedTools, includeTools, toolLimits, isStub }: Skill): string[] {
  return [...allowedTools, ...includeTools, ...(isStub ? [] : (toolLimits?.only ?? []))];
}

/** Claude Code reports these figures for each sub-agent, and some skills record them. */
export function wantsSubagentUsage({ body }: Skill): boolean {
  return /\b(total_tokens|duration_ms)\b/.test(body);
}

/** The catalog as an agent that can delegate has it: loading a forked skill brings only the advice to delegate. */
export function withForkStubs(view: CatalogView): CatalogView {
  let stubbed = viewsWithStubs.get(view);
  if (!stubbed) {
    const hasForks = view.skills.some(({ isForked }) => isForked);
    stubbed = hasForks ? new CatalogView(view.skills.map((skill) => (skill.isForked ? stubOf(skill) : skill))) : view;
    viewsWithStubs.set(view, stubbed);
  }
  return stubbed;
}

function stubOf(skill: Skill): Skill {
  return {
    ...skill,
    isStub: true,
    body:
      `This skill runs in a sub-agent. Call delegate with the skills ${JSON.stringify([skill.name])} and a task that ` +
      "says all it needs to know, including the user's own words and any arguments.",
    files: [],
    servers: {},
    toolsModule: undefined,
    allowedTools: [],
    includeTools: [],
    dependencies: [],
    installers: undefined,
    requires: { tools: [], mcp: [], bins: [], anyBins: [], env: [] },
  };
}
