import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { skillKey } from "../../catalog/names.js";
import type { Skill } from "../../catalog/skill.js";
import type { Config } from "../../config/config.js";
import { privatePathsOf } from "../../config/private-paths.js";
import { SkillgateError } from "../../util/errors.js";
import type { Command, CommandResult, SkillFolder } from "../../workspace/sandbox/command.js";
import { sandboxStatus } from "../../workspace/sandbox/sandbox.js";
import { shellName } from "../../workspace/sandbox/shell-line.js";
import { MAX_OUTPUT_MEGABYTES } from "../../workspace/sandbox/supervise.js";
import { pathHints, resolveCommand } from "../command-paths.js";
import { skillsInReach } from "../file-paths.js";
import { type BuiltInTool, builtInTool } from "./built-in-tool.js";
import { homesFor } from "./choose-home.js";
import { runInWorkspace } from "./guarded-command.js";
import { askForHosts, hostGrants, refusedHostLines } from "./host-questions.js";
import { bindsWorkspaceTool } from "./workspace-tools.js";

const LISTED_FILES = 50;
// The command's own deadline reports its output, so the call's comes later, with time to wait for the workspace.
const WAITING_SECONDS = 600;

export const runCommandTool: BuiltInTool = builtInTool({
  name: "run_command",
  aliases: ["Bash", "Shell"],
  description:
    `Run a ${shellName()} command in the workspace, where files last, as do installs and settings in ~. ` +
    "A loaded skill is at skills/<name>/, read-only: run its scripts by that path. The user is asked for any host it needs.",
  smallModelDescription:
    `Run a ${shellName()} command in the workspace, the only folder whose files last. ` +
    "A loaded skill is at skills/<name>/, read-only: run its scripts by that path. No network unless granted.",
  parameters: z.object({ command: z.string() }),
  readOnly: false,
  isBound: bindsWorkspaceTool("run_command"),
  timeoutSeconds: ({ settings }) => settings.sandbox.timeoutSeconds + WAITING_SECONDS,
  // A command that is confined to the thread's own workspace can do no harm outside it.
  permissions(_args, { skills, workspace }, config) {
    const { network, env } = grantsOf(skills, config);
    return [
      ...workspace.permissionsToWrite(),
      ...(network ? ["network"] : []),
      ...Object.keys(env).map((name) => `variable ${name}`),
    ];
  },
  alwaysAsk: warnIfUnconfined,
  run: ({ command }, context, config) =>
    context.workspace.exclusive(async () => {
      const { skills, signal, workspace, measures } = context;
      const limits = config.settings.sandbox;
      const turn = await context.threadSkills.commandTurn();
      const hosts = hostGrants(command, turn, context, config);
      const folder = workspace.create();
      const before = workspace.snapshot();
      const resolved = resolveCommand(command, context);
      const result = await runInWorkspace(
        context,
        {
          text: resolved.text,
          workspace: folder,
          tmp: workspace.createTemporary(),
          skills: skillFolders([...skillsInReach(context), ...resolved.skills]),
          privatePaths: privatePathsOf(config),
          ...grantsOf(skills, config),
          ...limits,
          hosts,
          signal,
        },
        homesFor(resolved.text, context, config),
        turn.servers,
      );
      measures.peakMegabytes = result.peakMegabytes;
      const renamed = workspace.repair();
      const written = workspace.changedSince(before);
      const failure = failureOf(result, limits);
      const isTooLarge = (path: string): boolean =>
        statSync(join(folder, path)).size > (config.maxFileBytes ?? Infinity);
      const files = [
        filesLine("Files written", written),
        filesLine("Renamed to UTF-8", renamed),
        filesLine(
          `Too large to be kept after this turn (over ${Number(config.maxFileBytes) / 2 ** 20} MB)`,
          written.filter(isTooLarge),
        ),
      ];
      // The files come first, because a long result is cut.
      const text = [
        failure,
        ...files,
        ...(failure ? pathHints(resolved.text, result.output, context) : []),
        ...refusedHostLines(result),
        ...turn.servers.notes.splice(0),
        result.output.trimEnd(),
      ]
        .filter(Boolean)
        .join("\n");
      askForHosts(command, text, result, turn, context);
      if (failure) throw new SkillgateError(text);
      return { text: text || "Done, with no output.", isRedacted: false };
    }, context.signal),
});

/** A script finds a sibling by its folder's name, so a skill appears under that too, where it is free. */
function skillFolders(skills: Skill[]): SkillFolder[] {
  const folders = new Map(skills.map(({ name, folder }) => [skillKey(name), folder]));
  for (const { folder, sourceFolder } of skills.length > 1 ? skills : []) {
    const name = sourceFolder ? skillKey(sourceFolder) : basename(folder);
    if (!folders.has(skillKey(name))) folders.set(name, folder);
  }
  return [...folders].map(([name, folder]) => ({ name, folder }));
}

async function warnIfUnconfined(): Promise<string | undefined> {
  const { ok, detail } = await sandboxStatus();
  return ok ? undefined : `No sandbox: this command can reach your files and the network. ${detail}`;
}

function grantsOf(skills: readonly Skill[], { settings, env }: Config): Pick<Command, "network" | "env"> {
  const loaded = new Set(skills.map(({ name }) => skillKey(name)));
  const grants = Object.entries(settings.skillSettings).flatMap(([name, grant]) =>
    loaded.has(skillKey(name)) ? [grant] : [],
  );
  const names = grants.flatMap((grant) => grant.env ?? []);
  return {
    network: grants.some(({ network }) => network),
    env: Object.fromEntries(names.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]]))),
  };
}

function failureOf({ status, exceeded }: CommandResult, limits: Config["settings"]["sandbox"]): string | undefined {
  if (!exceeded) return status === 0 ? undefined : `The command exited with status ${status}.`;
  if (exceeded === "hosts") return "The command was stopped, because it needs a host.";
  const limit = {
    time: `${limits.timeoutSeconds} s (sandbox.timeoutSeconds)`,
    memory: `${limits.memoryMegabytes} MB of memory (sandbox.memoryMegabytes)`,
    output: `${MAX_OUTPUT_MEGABYTES} MB of output`,
  }[exceeded];
  return `The command was stopped at its limit of ${limit}.`;
}

function filesLine(heading: string, paths: string[]): string | undefined {
  if (paths.length === 0) return undefined;
  const more = paths.length > LISTED_FILES ? ` and ${paths.length - LISTED_FILES} more` : "";
  return `${heading}: ${paths.slice(0, LISTED_FILES).join(", ")}${more}`;
}
