import { z } from "zod";
import { wantsQuestions } from "../../catalog/subagents.js";
import { fingerprintOf } from "../../util/fingerprint.js";
import { ask, identify } from "../pipeline/pending-call.js";
import { type BuiltInTool, builtInTool } from "./built-in-tool.js";

export const askUserTool: BuiltInTool = builtInTool({
  name: "ask_user",
  aliases: ["AskUserQuestion"],
  description:
    "Ask the user one question (AskUserQuestion), and wait. They pick an option or answer in their own words.",
  parameters: z.object({ question: z.string().min(1), options: z.array(z.string()).max(20).optional() }),
  readOnly: true,
  givesWay: true,
  isBound: ({ loadedSkills }) => loadedSkills.some(wantsQuestions),
  async run({ question, options = [] }, context) {
    const description = [question, ...options.map((option, index) => `${index + 1}. ${option}`)].join("\n");
    const decision = ask(context.pending, {
      ...identify({ id: context.callId, name: context.toolName }, context),
      kind: "input",
      subject: fingerprintOf(description).slice(0, 16),
      description,
      args: {},
      // These are examples and not an `enum`, because the user may always answer in their own words.
      argsSchema: { type: "object", properties: { answer: { type: "string", title: "Answer", examples: options } } },
    });
    const given =
      decision.type === "edit" ? decision.editedAction.args.answer : decision.type === "reject" && decision.message;
    const answer = String(given || "").trim();
    // A number picks an option, unless the options are themselves numbers.
    const picked = /^\d+$/.test(answer) && !options.includes(answer) ? options[Number(answer) - 1] : undefined;
    return { text: answer ? `The user answered: ${picked ?? answer}` : "The user did not answer." };
  },
});
