// A command shows which hosts it needs only by running. It is then stopped, the person is asked, and it runs again.
import { skillKey } from "../../catalog/names.js";
import type { Config } from "../../config/config.js";
import { fingerprintOf } from "../../util/fingerprint.js";
import type { CommandResult } from "../../workspace/sandbox/command.js";
import type { CommandTurn } from "../../workspace/sandbox/command-turns.js";
import { type HostGrants, withCompanions } from "../../workspace/sandbox/hosts.js";
import { Refused } from "../pipeline/call-errors.js";
import { skillOf } from "../pipeline/call-event.js";
import { ask, type Decision, identify, type StoppedCommand } from "../pipeline/pending-call.js";
import type { CallContext } from "../tool.js";

const PERMISSION_PREFIX = "host ";
/** The output waits in the thread's state, so only its end is kept. */
const KEPT_CHARACTERS = 8000;

export function hostPermissions(hosts: readonly string[]): string[] {
  return withCompanions(hosts).map((host) => PERMISSION_PREFIX + host);
}

/** The hosts that this run of the command may reach. It throws if the person has just refused to let it run again. */
export function hostGrants(command: string, turn: CommandTurn, context: CallContext, { settings }: Config): HostGrants {
  const stopped = context.pending.stoppedCommands?.[context.callId];
  if (stopped) {
    const decision = askAbout(stopped, command, context);
    if (decision.type === "reject") for (const host of stopped.needed) turn.declinedHosts.add(host);
    if (decision.type !== "approve") throw refusal(stopped, decision);
    for (const host of [...stopped.allowed, ...stopped.needed]) turn.allowedHosts.add(host);
  }
  const loaded = context.skills.map(({ name }) => skillKey(name));
  const forSkills = Object.entries(settings.skillSettings).flatMap(([name, { hosts = [] }]) =>
    loaded.includes(skillKey(name)) ? hosts : [],
  );
  const remembered = context.threadSkills
    .permissions()
    .flatMap((permission) =>
      permission.startsWith(PERMISSION_PREFIX) ? [permission.slice(PERMISSION_PREFIX.length)] : [],
    );
  return {
    fromOperator: [...settings.sandbox.hosts, ...forSkills],
    fromPerson: [...remembered, ...turn.allowedHosts],
    isPersonRemote: context.caller !== undefined,
    declined: [...turn.declinedHosts],
  };
}

/** Pauses the call if the command tried hosts that nobody has decided on. `text` is its result so far. */
export function askForHosts(
  command: string,
  text: string,
  result: CommandResult,
  turn: CommandTurn,
  context: CallContext,
): void {
  const needed = withCompanions(refusedAs("ungranted", result));
  if (needed.length === 0) return;
  const output = context.secrets.redact(text).slice(-KEPT_CHARACTERS);
  const stopped = { needed, allowed: [...turn.allowedHosts], output };
  context.pending.stoppedCommands = { ...context.pending.stoppedCommands, [context.callId]: stopped };
  askAbout(stopped, command, context);
}

/** Tells the model of the connections that were refused without a question. */
export function refusedHostLines(result: CommandResult): string[] {
  const reasons = {
    declined: "the user has said no",
    address: "only the operator can grant a local or private address, by its exact name",
  };
  return (["declined", "address"] as const).flatMap((kind) => {
    const hosts = refusedAs(kind, result);
    return hosts.length ? [`It could not reach ${hosts.join(", ")}: ${reasons[kind]}.`] : [];
  });
}

function refusedAs(kind: string, { refusedHosts = new Map() }: CommandResult): string[] {
  return [...refusedHosts].flatMap(([host, refusal]) => (refusal === kind ? [host] : []));
}

function askAbout({ needed }: StoppedCommand, command: string, context: CallContext): Decision {
  const call = { id: context.callId, name: context.toolName, args: { command } };
  return ask(context.pending, {
    ...identify(call, context),
    kind: "host",
    args: call.args,
    argsSchema: context.tools.get(call.name)?.parameters ?? {},
    description:
      `The command tried to reach ${needed.join(", ")}. Allow that for this turn? ` +
      "The command will then run again from its start.",
    permissions: hostPermissions(needed),
    skill: skillOf(call, context)?.name,
    subject: fingerprintOf(command, ...needed).slice(0, 16),
  });
}

function refusal({ needed, output }: StoppedCommand, decision: Exclude<Decision, { type: "approve" }>): Refused {
  // An edited command goes back to the model, so that it passes the operator's rules like any other.
  const advice = decision.type === "edit" ? "Run the user's version instead." : (decision.message ?? "");
  const verdict = `The user did not allow ${needed.join(", ")}, so the command was not run again. ${advice}`.trim();
  return new Refused("rejected", `${verdict}\nIts output so far:\n${output || "(none)"}`);
}
