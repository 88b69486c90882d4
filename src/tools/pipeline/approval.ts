import picomatch from "picomatch";
import type { Skill } from "../../catalog/skill.js";
import { fingerprintOf } from "../../util/fingerprint.js";
import { builtInNamed } from "../builtin/index.js";
import { resolveCommand } from "../command-paths.js";
import type { CallScope, Tool, ToolArguments, ToolCall } from "../tool.js";
import { Refused } from "./call-errors.js";
import { skillOf } from "./call-event.js";
import type { CallServices } from "./call-tool.js";
import { checkArguments } from "./check-arguments.js";
import { convertArguments } from "./convert-arguments.js";
import { ask, identify } from "./pending-call.js";

// With any of these, a command is more than the one program that a rule has allowed.
const shellSyntax = /[;&|<>`\n\r]|\$\(/;

/** A rule is a name or glob, `server:name`, `mcp__server__name`, or `Bash(command prefix*)`. */
function matches(rule: string, tool: Tool, call: ToolCall, isPermission: boolean): boolean {
  const [, head = rule, command] = /^(\w+)\((.*)\)$/s.exec(rule) ?? [];
  const names = [call.name, tool.name, `${tool.origin}:${tool.name}`, `mcp__${tool.origin}__${tool.name}`];
  const isNamed = (name: string): boolean => picomatch.isMatch(name, head, { bash: true, nonegate: true });
  // A refusal of `Write` also reaches a server's own `write_file`, while a permission covers only ours.
  const aliases = (isPermission ? tool : builtInNamed(tool.name))?.aliases;
  if (!head || !(aliases?.includes(head) || names.some(isNamed))) return false;
  if (command === undefined || command === "*") return true;
  const line = String(call.args.command ?? "").trim();
  const parts = line.split(shellSyntax).map((part) => part.trim());
  // A permission never stretches over a chain of commands; a refusal reaches into one.
  return isPermission ? parts.length === 1 && isCommand(line, command) : parts.some((part) => isCommand(part, command));
}

function isCommand(line: string, pattern: string): boolean {
  const source = pattern
    .replace(/[\\^$.+?()[\]{}|]/g, "\\$&")
    .replace(/[: ]\*$/, "(\\s|$)*")
    .replaceAll("*", ".*");
  return new RegExp(`^${source}$`).test(line);
}

/** The call with its command as that will run. */
function asRun(tool: Tool, call: ToolCall, scope: CallScope): ToolCall {
  const { command } = call.args;
  if (!tool.isBuiltIn || typeof command !== "string") return call;
  return { ...call, args: { command: resolveCommand(command, scope).text } };
}

/** An operator's rule holds for a command both as the model wrote it and as it will run. */
function matchesAny(rules: string[], tool: Tool, call: ToolCall, scope: CallScope, isPermission: boolean): boolean {
  const forms = rules.length ? [call, asRun(tool, call, scope)] : [];
  return forms.some((form) => rules.some((rule) => matches(rule, tool, form, isPermission)));
}

/** A path in a skill's `allowed-tools` means that skill's own file, whatever else is loaded. */
function isAllowedBy(skill: Skill, tool: Tool, call: ToolCall, scope: CallScope): boolean {
  const withPaths = (rule: string): string =>
    rule.replace(
      /(?<=^\w+\().*?(?=(:\*)?\)$)/s,
      (command) => resolveCommand(command, { ...scope, skills: [skill] }).text,
    );
  return skill.allowedTools.some((rule) => matches(withPaths(rule), tool, asRun(tool, call, scope), true));
}

export function checkPermission({ config }: CallServices, tool: Tool, call: ToolCall, scope: CallScope): void {
  if (matchesAny(config.settings.approval.deny, tool, call, scope, false)) {
    throw new Refused("denied", `The operator does not allow "${call.name}", so it did not run.`);
  }
}

/** Gives the arguments to run with, which a person may have edited. Pauses until they decide, if they must. */
export async function approve(
  services: CallServices,
  tool: Tool,
  call: ToolCall,
  scope: CallScope,
): Promise<ToolArguments> {
  const { approval } = services.config.settings;
  const skill = skillOf(call, scope)?.name;
  const needed =
    tool.permissions?.(call.args, scope) ?? (tool.readOnly ? [] : [`tool ${skill ?? ""}:${tool.origin}:${tool.name}`]);
  const isAllowed = (): boolean =>
    needed.every((permission) => scope.threadSkills.permissions().includes(permission)) ||
    tool.isFromHost ||
    matchesAny(approval.allow, tool, call, scope, true) ||
    scope.skills.some((skill) => isAllowedBy(skill, tool, call, scope) && services.catalog.isTrusted(skill));
  const warning = await tool.alwaysAsk?.();
  if (warning && scope.caller)
    throw new Refused("denied", "This server has no sandbox, so it runs no commands. Tell its operator.");
  const mustAsk = warning !== undefined || tool.needsApproval || matchesAny(approval.ask, tool, call, scope, false);
  // A rule or a remembered approval that has come since the question must not override the person's answer to it.
  const wasAsked = scope.pending.answers.some(
    ({ callId, kind }) => callId === call.id && /approval|unconfined/.test(kind),
  );
  if (!mustAsk && !wasAsked && isAllowed()) return call.args;

  const caller = scope.callers.at(-1)?.name;
  const decision = ask(scope.pending, {
    ...identify(call, scope),
    args: call.args,
    description: warning ?? `Run ${call.name}${caller ? `, for ${caller}` : ""}?`,
    argsSchema: tool.parameters,
    // An approval that was given for the sandbox does not hold without one.
    kind: warning ? "unconfined" : "approval",
    ...(!mustAsk && { permissions: needed, skill }),
    subject: subjectOf(tool, call, scope),
  });
  if (decision.type === "reject") {
    const what = caller ? `the call of ${call.name}` : "this call";
    throw new Refused("rejected", `The user rejected ${what}, so it did not run. ${decision.message ?? ""}`.trim());
  }
  if (decision.type === "approve") return call.args;
  const args = convertArguments(tool.parameters, decision.editedAction.args);
  checkArguments(tool, args);
  checkPermission(services, tool, { ...call, args }, scope);
  return args;
}

/** A tool's own id will not do, since it holds a path or a credential, which may differ where the call resumes. */
function subjectOf(tool: Tool, call: ToolCall, { toolsBySkill }: CallScope): string {
  const owner = [...toolsBySkill].find(([, tools]) => tools.some(({ id }) => id === tool.id))?.[0];
  return fingerprintOf(owner?.name ?? "", tool.origin, tool.name, JSON.stringify(call.args)).slice(0, 16);
}
