import { interrupt, type LangGraphRunnableConfig } from "@langchain/langgraph";
import { z } from "zod";
import { describeIssues } from "../../config/settings.js";
import type { ThreadSkills } from "../../thread/thread-skills.js";
import type { Decision, Question } from "../../tools/pipeline/pending-call.js";
import { SkillgateError } from "../../util/errors.js";
import { isRecord } from "../../util/json.js";
import type { JsonSchema } from "../../util/json-schema.js";
import { forgetEarlierResume } from "./earlier-resume.js";
import type { ThreadUpdate } from "./state.js";

/** An interrupt's value, in LangChain's human-in-the-loop format. Resume with `{ decisions }`, one for each request. */
export interface ApprovalRequest {
  actionRequests: Pick<Question, "name" | "args" | "description" | "kind" | "permissions" | "skill" | "folder">[];
  reviewConfigs: { actionName: string; allowedDecisions: Decision["type"][]; argsSchema: JsonSchema }[];
}

/** Interrupts, and records the decisions. LangGraph runs an interrupted step again, so this step runs no tool. */
export function askPerson(thread: ThreadSkills, config: LangGraphRunnableConfig): ThreadUpdate {
  const questions = thread.openQuestions;
  const request: ApprovalRequest = {
    actionRequests: questions.map(({ name, args, description, kind, permissions, skill, folder }) => ({
      name,
      args,
      description,
      kind,
      ...(permissions && { permissions, skill }),
      ...(folder && { folder }),
    })),
    reviewConfigs: questions.map(({ name, argsSchema }) => ({
      actionName: name,
      allowedDecisions: ["approve", "edit", "reject"],
      argsSchema,
    })),
  };
  forgetEarlierResume(config);
  const { decisions } = interrupt(request, { responseSchema: resumeSchema(questions) }) as { decisions: Decision[] };
  return thread.resume(decisions);
}

/** Checks the value that a paused thread is resumed with. A value that it refuses leaves the thread waiting. */
function resumeSchema(questions: Question[]): z.ZodType<{ decisions: Decision[] }> {
  const schema = z.object({ decisions: z.tuple(questions.map(decisionSchema) as [z.ZodType<Decision>]) });
  return z.preprocess((given) => {
    const parsed = schema.safeParse(withCamelCase(given));
    if (parsed.success) return parsed.data;
    throw new SkillgateError(
      `The thread is still waiting. Resume it with { decisions: [...] }, with one decision for each of its ${questions.length} ` +
        'request(s): { type: "approve" }, { type: "reject", message? } or { type: "edit", editedAction: { name, args } }. ' +
        `What was given does not fit: ${describeIssues(parsed.error)}`,
    );
  }, schema);
}

/** LangChain for Python, and the clients made for it, write `edited_action`. */
function withCamelCase(given: unknown): unknown {
  if (!isRecord(given) || !Array.isArray(given.decisions)) return given;
  return {
    decisions: given.decisions.map((each) => (isRecord(each) ? { editedAction: each.edited_action, ...each } : each)),
  };
}

function decisionSchema({ name }: Question): z.ZodType<Decision> {
  return z.discriminatedUnion("type", [
    z.object({ type: z.literal("approve"), remember: z.enum(["thread", "skill"]).optional() }),
    z.object({
      type: z.literal("edit"),
      editedAction: z.object({ name: z.literal(name), args: z.record(z.string(), z.unknown()) }),
    }),
    z.object({ type: z.literal("reject"), message: z.string().optional() }),
  ]);
}
