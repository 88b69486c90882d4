import type { ApprovalRequest } from "../../adapters/graph/approvals.js";
import type { Decision } from "../../tools/pipeline/pending-call.js";
import type { ConfirmTrust } from "../../tools/sources/trust-gate.js";
import type { ToolArguments } from "../../tools/tool.js";
import { messageOf } from "../../util/errors.js";
import { jsonOrText } from "../../util/json.js";
import type { JsonSchema } from "../../util/json-schema.js";
import { parseArguments } from "../json-argument.js";
import { plainLine } from "../terminal/plain.js";
import { describeQuestion, isYes } from "../terminal/question-line.js";
import type { LineInput } from "./line-input.js";
import { show } from "./status.js";

export async function askTrust(input: LineInput, request: Parameters<ConfirmTrust>[0]): Promise<boolean> {
  const heading = `The skill "${request.skill}" (${request.folder}) has code that you have not trusted:`;
  show([heading, ...request.details].map(plainLine).join("\n  "), "yellow");
  return isYes(await input.ask("Trust it? [y/N] "));
}

/**
 * Asks about each waiting call. Returns undefined if the input ends or the user cancels, and the thread then keeps
 * waiting.
 */
export async function askDecisions(input: LineInput, request: ApprovalRequest): Promise<Decision[] | undefined> {
  const decisions: Decision[] = [];
  for (const [index, action] of request.actionRequests.entries()) {
    show(describeQuestion(action), "yellow");
    const isForm = action.kind === "input";
    const answer = (
      await input.ask(isForm ? "Answer it? [y/N] " : "Approve? [y]es, [e]dit, [N]o or a reason: ")
    )?.trim();
    if (answer === undefined) return undefined;
    if (isForm ? isYes(answer) : /^e(dit)?$/i.test(answer)) {
      const args = isForm ? await fillForm(input, request.reviewConfigs[index]?.argsSchema) : await askJson(input);
      if (!args) return undefined;
      decisions.push({ type: "edit", editedAction: { name: action.name, args } });
    } else if (isYes(answer)) decisions.push({ type: "approve" });
    else decisions.push({ type: "reject", message: /^(no?)?$/i.test(answer) ? undefined : answer });
  }
  return decisions;
}

async function askJson(input: LineInput): Promise<ToolArguments | undefined> {
  const json = await input.ask("New arguments, as JSON: ");
  try {
    return json === undefined ? undefined : parseArguments(json);
  } catch (error) {
    show(messageOf(error), "red");
    return askJson(input);
  }
}

async function fillForm(input: LineInput, schema: JsonSchema = {}): Promise<ToolArguments | undefined> {
  const args: ToolArguments = {};
  for (const [name, field] of Object.entries((schema.properties ?? {}) as Record<string, JsonSchema>)) {
    const hint = [field.description, field.enum ?? field.type].filter(Boolean).join("; ");
    const answer = await input.ask(`${plainLine(`${field.title ?? name} (${hint})`)}: `);
    if (answer === undefined) return undefined;
    if (answer)
      args[name] =
        field.type === "string"
          ? answer
          : field.type === "boolean"
            ? answer === "true" || isYes(answer)
            : jsonOrText(answer);
  }
  return args;
}
