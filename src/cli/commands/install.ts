// These are the commands that change the installed skills. They share their questions and their output.

import { createInterface } from "node:readline/promises";
import { Library } from "../../authoring/install/library.js";
import * as manage from "../../authoring/install/manage.js";
import { matchLock } from "../../authoring/install/match-lock.js";
import type { InstallSession, Outcome } from "../../authoring/install/review.js";
import * as rollouts from "../../authoring/install/rollout.js";
import { lockPath } from "../../catalog/lock-file.js";
import { loadConfig } from "../../config/config.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";
import { outcomeLine, reviewText, unsupportedLines } from "../terminal/install-text.js";
import { plain, plainLine } from "../terminal/plain.js";

interface InstallOptions extends GlobalOptions {
  skill?: string[];
  ref?: string;
  yes?: boolean;
  force?: boolean;
}

export default {
  add: (options: InstallOptions, source: string): Promise<void> =>
    changeLibrary(options, (session) => manage.add(session, source, options.skill, options.ref)),

  update: (options: InstallOptions, name?: string): Promise<void> =>
    changeLibrary(options, (session) => manage.update(session, name, options.ref)),

  remove: (options: InstallOptions, name: string): Promise<void> =>
    changeLibrary(options, (session) => manage.remove(session, name)),

  rollout: (options: InstallOptions, name: string, percent: number): Promise<void> =>
    changeLibrary(options, (session) => rollouts.rollout(session, name, percent, options.ref)),

  promote: (options: InstallOptions, name: string): Promise<void> =>
    changeLibrary(options, (session) => rollouts.promote(session, name)),

  rollback: (options: InstallOptions, name: string): Promise<void> =>
    changeLibrary(options, (session) => rollouts.rollback(session, name)),

  install: (options: InstallOptions, path?: string): Promise<void> =>
    changeLibrary(options, (session) => matchLock(session, path ?? lockPath(session.library.config.home))),
};

/** Runs a command that changes the installed skills, asking where there is a terminal, and reports what it did. */
async function changeLibrary(
  options: InstallOptions,
  work: (session: InstallSession) => Promise<Outcome[]>,
): Promise<void> {
  const { json, yes = false, force = false } = options;
  const canAsk = !yes && Boolean(process.stdin.isTTY && process.stderr.isTTY);
  const tell = (text: string): void => console.error(plain(text));
  const agrees = async (question: string): Promise<boolean> =>
    yes || (canAsk && /^(y(es)?|是)$/i.test(await ask(`${question} [y/N] `)));
  const onWait = (): void => tell("Waiting for another command that is changing the skills…");
  const { skills, library } = await Library.change(loadConfig(settingsOf(options)), onWait, async (library) => ({
    library,
    skills: await work({
      library,
      force,
      show(outcome) {
        const text = reviewText(outcome);
        // A review that a question follows must reach the terminal, even if standard output is redirected.
        if (text && canAsk) tell(text);
        else if (text && !json) console.log(plain(text));
      },
      agrees,
      grantsTrust: (name) => agrees(`Trust ${name} to run this?`),
      async choose(skills, plugins) {
        if (plugins.length > 1) tell(`The source has ${plugins.length} plugins: ${plugins.join(", ")}`);
        if (skills.length > 0) tell(`The source has ${skills.length} skills: ${skills.join(", ")}`);
        const answer = canAsk ? await ask("Which? Give names, or press Enter for all: ") : "";
        return answer ? answer.split(/[\s,，]+/).filter(Boolean) : undefined;
      },
    }),
  }));

  const failed = skills.filter(({ reason }) => reason);
  const done = skills.filter(({ reason }) => !reason);
  const warnings = [...library.warnings, ...unsupportedLines(done.filter(({ status }) => status !== "unchanged"))];
  if (json || done.length > 0 || failed.length === 0)
    printResult(options, { skills, warnings }, () => done.map(outcomeLine).join("\n") || "There is nothing to change.");
  for (const warning of warnings) tell(`Warning: ${warning}`);
  for (const { name, reason } of failed) tell(`skillgate: ${name}: ${reason}`);
  if (failed.length > 0) process.exitCode = failed.some(({ status }) => status === "refused") ? 1 : 3;
}

async function ask(question: string): Promise<string> {
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D can exit at once: no version has been switched yet, and the next command clears what was staged.
  const leave = (): never => process.exit(130);
  lines.once("close", leave);
  const answer = await lines.question(`${plainLine(question)} `);
  lines.off("close", leave).close();
  return answer.trim();
}
