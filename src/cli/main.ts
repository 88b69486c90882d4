#!/usr/bin/env node
// cli/ is the `skillgate` program. This file declares every command and its options, and each command's code is in
// commands/. chat/ is the interactive loop, and terminal/ formats text for people.

import module from "node:module";
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { ApprovalNeeded, messageOf, UsageError } from "../util/errors.js";
import { version } from "../util/package-info.js";
import type homeCommands from "./commands/home.js";
import type installCommands from "./commands/install.js";
import { plain } from "./terminal/plain.js";

// From Node 22 on, this saves compiling LangChain again at every start.
(module as { enableCompileCache?: () => void }).enableCompileCache?.();

type Action = (...args: never[]) => Promise<void>;

const program = new Command("skillgate")
  .description("Run Agent Skills: loading a skill unlocks its tools.")
  .version(version)
  .option("--skills <dir>", "a folder of skills, in place of the default ones (repeatable)", collect)
  .option("--json", "print the result as JSON")
  .option("--preload", "load a skill before the first model call, when search is sure of it")
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();

program.hook("preAction", async () => (await import("../config/config.js")).adoptDotenvProxies());

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function count(value: string): number {
  if (!/^\d+$/.test(value) || Number(value) < 1 || Number(value) > 1000)
    throw new InvalidArgumentError("Give a whole number from 1 to 1000.");
  return Number(value);
}

function percent(value: string): number {
  const share = Number(/^(\d+(\.\d+)?)%?$/.exec(value)?.[1]);
  if (!(share <= 100)) throw new InvalidArgumentError("Give a number from 0 to 100.");
  return share;
}

// Each command's code is imported only when it runs, which keeps start-up short.
function command(
  usage: string,
  description: string,
  load: () => Promise<{ default: Action }>,
  parent: Command = program,
): Command {
  return parent
    .command(usage)
    .description(description)
    .action(async function (this: Command) {
      await (await load()).default(...([this.optsWithGlobals(), ...this.processedArgs] as never[]));
    });
}

/** The commands that change the installed skills share one module. */
function installer(name: keyof typeof installCommands): () => Promise<{ default: Action }> {
  return async () => ({ default: (await import("./commands/install.js")).default[name] });
}

function homeAction(name: keyof typeof homeCommands): () => Promise<{ default: Action }> {
  return async () => ({ default: (await import("./commands/home.js")).default[name] });
}

const dirOption = ["--dir <path>", "work in this folder; changes there need approval"] as const;
command("chat", "talk to the agent", () => import("./commands/chat.js"))
  .option(...dirOption)
  .addOption(new Option("-c, --continue", "continue the latest thread").conflicts("thread"))
  .option("--thread <id>", "continue a thread");
command("run [prompt]", "run one turn", () => import("./commands/run.js"))
  .option(...dirOption)
  .option("--thread <id>", "continue a thread")
  .option("--file <path>", "copy a file or folder into the workspace (repeatable)", collect)
  .option("--yes", "approve the tool calls")
  .addOption(
    new Option(
      "--remember <scope>",
      "with --yes: allow what is waiting for the rest of the thread, or always for its skill",
    ).choices(["thread", "skill"]),
  )
  .option("--reject", "reject the calls that the thread is waiting with")
  .option("--edit <json>", "run the waiting call with these arguments, or answer a server's question");
command("call <skill> <tool> [json]", "call a skill's tool, with no model", () => import("./commands/call.js"))
  .option(...dirOption)
  .option("--file <path>", "copy a file or folder into the workspace (repeatable)", collect)
  .option("--allow-host <host>", "let a command reach this host (repeatable)", collect)
  .option("--yes", "approve the calls that the tool makes");
command("list", "list the skills, with what each depends on and lacks", () => import("./commands/list.js")).option(
  "--tag <tag>",
  "only skills with this tag (repeatable)",
  collect,
);
command("search <query>", "search the skills", () => import("./commands/search.js")).option(
  "--limit <n>",
  "how many to show",
);
command("validate [dir]", "check skills against the specification", () => import("./commands/validate.js"));
command("new <name>", "write a new skill", () => import("./commands/new.js"));
command("trust <name>", "let a skill's code run, or skillgate.yaml count in full", () => import("./commands/trust.js"));
const refOption = ["--ref <ref>", "the branch, tag or commit to take, and to follow from then on"] as const;
const trustOption = ["--yes", "trust the code without asking"] as const;
const forceOption = ["--force", "go on despite local edits, of which a copy is kept"] as const;
command("add <source>", "install skills from a git URL, owner/repo, a folder or a zip file", installer("add"))
  .option("--skill <name>", "only this skill or plugin (repeatable)", collect)
  .option(...refOption)
  .option(...trustOption)
  .option("--force", "replace a skill that has local edits or another source");
command("update [name]", "take an installed skill's newest version, or every skill's", installer("update"))
  .option(...refOption)
  .option(...trustOption)
  .option(...forceOption);
command("rollout <name>", "send a share of threads to a skill's next version", installer("rollout"))
  .argument("<percent>", "from 0 to 100", percent)
  .option(...refOption)
  .option(...trustOption);
command("promote <name>", "give every thread the version being rolled out", installer("promote"))
  .option(...trustOption)
  .option(...forceOption);
command("rollback <name>", "end a rollout, or else go back one version", installer("rollback"))
  .option(...trustOption)
  .option("--force", "go on although a dependency breaks");
command("remove <name>", "remove an installed skill", installer("remove")).option(
  "--force",
  "go on although it has local edits or another skill needs it",
);
command("install [lockfile]", "make the installed skills match a lock file", installer("install"))
  .option(...trustOption)
  .option(...forceOption);
const threads = command("threads", "list the saved threads", () => import("./commands/threads.js"));
command(
  "delete <id>",
  "delete a thread, its files and its texts in the log",
  () => import("./commands/threads-delete.js"),
  threads,
);
const home = command("home", "list the skills' lasting homes, and the space that they use", homeAction("list"))
  .option("--user <name>", "a user of the server, in place of yourself")
  .option("--as <path>", "with import: the place in that home (default: the same as in yours)");
command("import <skill> <path>", "copy a settings file or folder into a skill's home", homeAction("import"), home);
command("clear <skill>", "delete a skill's installed packages and saved settings", homeAction("clear"), home);
command(
  "trace [id]",
  "show a turn as a timeline: by trace or thread, else the latest",
  () => import("./commands/trace.js"),
).option("--local", "leave out the events in DATABASE_URL");
command("stats [skill]", "show how the skills are used", () => import("./commands/stats.js"))
  .option("--since <when>", "a date, or a span such as 30m, 24h or 7d")
  .option("--local", "leave out the events in DATABASE_URL")
  .option("--html [file]", "write a page (default: skillgate-stats.html)");
command("eval [skill]", "run the skills' eval cases", () => import("./commands/eval.js"))
  .addOption(
    new Option("--rollout", "compare the version being rolled out with the current one").conflicts([
      "without",
      "baseline",
      "record",
      "replay",
    ]),
  )
  .option("--case <id>", "only this case (repeatable)", collect)
  .option("--repeat <n>", "runs of each case (default: 1)", count)
  .option("--concurrency <n>", "runs at once (default: 4; always 1 with the embedded model)", count)
  .option("--judge <model>", "the model that judges prose assertions (default: the one under test)")
  .option("--no-judge", "leave prose assertions out")
  .option("--yes", "let tools that need approval run")
  .option("--live", "use the real MCP servers in place of stand-ins")
  .addOption(new Option("--without", "compare with the skill absent").conflicts("baseline"))
  .option("--baseline <file>", "compare with saved pass rates")
  .option("--save-baseline <file>", "save the pass rates")
  .option("--record", "save the runs in each skill's evals/recording.json")
  .addOption(
    new Option("--replay", "replay the recordings, offline").conflicts(["record", "without", "repeat", "live"]),
  )
  .option("--junit <file>", "write JUnit XML")
  .option("--html [file]", "write a page (default: skillgate-eval.html)");
command("draft", "turn a finished thread into a skill", () => import("./commands/draft.js"))
  .requiredOption("--thread <id>", "the thread")
  .option("--name <name>", "the skill's name (default: the model chooses)");
command("serve", "serve the LangGraph API, on PostgreSQL", () => import("./commands/serve.js"))
  .option("--host <address>", "where to listen", "127.0.0.1")
  .option("--port <n>", "the port", "2024");
command("mcp", "offer the skills to any MCP client", () => import("./commands/mcp.js"))
  .option("--port <n>", "serve over HTTP on this port, in place of stdio")
  .option("--host <address>", "where to listen", "127.0.0.1");
command("doctor", "check the model, the sandbox, and what each skill needs", () => import("./commands/doctor.js"));

// A reader such as `head` may leave before we finish.
process.stdout.on("error", () => process.exit());

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode && 2;
  else {
    console.error(process.env.SKILLGATE_DEBUG ? error : `skillgate: ${plain(messageOf(error))}`);
    process.exitCode = error instanceof UsageError ? 2 : error instanceof ApprovalNeeded ? 3 : 1;
  }
}
