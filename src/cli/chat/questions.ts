import type { ApprovalRequest } from "../../adapters/graph/approvals.js";
import type { PreviewSection } from "../../tools/call-preview.js";
import { describePermissions } from "../../tools/permission-text.js";
import type { Decision } from "../../tools/pipeline/pending-call.js";
import type { ConfirmTrust } from "../../tools/sources/trust-gate.js";
import type { ToolArguments } from "../../tools/tool.js";
import { messageOf } from "../../util/errors.js";
import { isRecord, jsonOrText } from "../../util/json.js";
import type { JsonSchema } from "../../util/json-schema.js";
import { parseArguments } from "../json-argument.js";
import { plainLine } from "../terminal/plain.js";
import { type Action, describeQuestion, wrapProse } from "../terminal/question-text.js";
import { isYes, readReply } from "../terminal/replies.js";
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
export async function askDecisions(
  input: LineInput,
  request: ApprovalRequest,
  preview: (action: Action) => Promise<PreviewSection[]>,
): Promise<Decision[] | undefined> {
  const decisions: Decision[] = [];
  const remembered = new Set<string>();
  for (const [index, action] of request.actionRequests.entries()) {
    const { permissions = [] } = action;
    // The calls of one reply wait together, so an answer that lasts may already cover this one.
    if (permissions.length > 0 && permissions.every((permission) => remembered.has(permission))) {
      decisions.push({ type: "approve" });
      continue;
    }
    process.stderr.write(`${describeQuestion(action, await preview(action))}\n`);
    const decision =
      action.kind === "input"
        ? await askForm(input, action, request.reviewConfigs[index]?.argsSchema)
        : await askApproval(input, action);
    if (!decision) return undefined;
    if (decision.type === "approve" && decision.remember)
      for (const permission of permissions) remembered.add(permission);
    decisions.push(decision);
  }
  return decisions;
}

async function askApproval(input: LineInput, action: Action): Promise<Decision | undefined> {
  const { permissions = [], skill } = action;
  const canRemember = { thread: permissions.length > 0, skill: permissions.length > 0 && skill !== undefined };
  if (canRemember.thread) {
    const keys = canRemember.skill ? "c or a" : "c";
    show(`  ${wrapProse(`With ${keys}, the agent may ${describePermissions(permissions)}, without asking:`)}`);
    show("    c  for the rest of this chat");
    if (canRemember.skill) show(`    a  always, while ${plainLine(`${skill}`)} is loaded`);
  }
  const choices = [
    canRemember.thread ? "[y]es once, this [c]hat" : "[y]es",
    ...(canRemember.skill ? ["[a]lways"] : []),
    "[e]dit, [N]o or a reason",
  ];
  while (true) {
    const typed = await input.ask(`Approve? ${choices.join(", ")}: `);
    if (typed === undefined) return undefined;
    const reply = readReply(typed);
    if (reply === "yes") return { type: "approve" };
    if (reply === "edit") return edited(action, await askJson(input));
    if (reply !== "thread" && reply !== "skill") return rejected(typed);
    if (canRemember[reply]) return { type: "approve", remember: reply };
    show("That is not a choice for this call.", "yellow");
  }
}

async function askForm(input: LineInput, action: Action, schema?: JsonSchema): Promise<Decision | undefined> {
  if (action.name === "ask_user" && isRecord(schema?.properties) && "answer" in schema.properties) {
    const answer = await input.ask("Your answer: ");
    return answer === undefined ? undefined : edited(action, { answer });
  }
  const typed = await input.ask("Answer it? [y/N] ");
  if (typed === undefined) return undefined;
  return isYes(typed) ? edited(action, await fillForm(input, schema)) : rejected(typed);
}

function edited({ name }: Action, args: ToolArguments | undefined): Decision | undefined {
  return args && { type: "edit", editedAction: { name, args } };
}

function rejected(typed: string): Decision {
  return { type: "reject", message: readReply(typed) === "no" ? undefined : typed.trim() };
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
