import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Skill } from "../../catalog/skill.js";
import type { Config } from "../../config/config.js";
import { unsetVariables } from "../../mcp-client/resolve-server.js";
import { ModelSource } from "../../models/model-source.js";
import type { Runtime } from "../../runtime.js";
import { messageOf } from "../../util/errors.js";
import type { EvalCase } from "./cases/schema.js";
import { chosenSkills, outcomeChecks, routeChecks, slipsInForbiddenTools } from "./checks.js";
import { type EvalEnvironment, runtimeIn } from "./environment.js";
import { judge, proseOf } from "./judge.js";
import { LiveEnvironment } from "./live-environment.js";
import { type Played, playCase } from "./play-case.js";
import type { RecordedRun } from "./recording/format.js";
import { Recorder, repliesOf } from "./recording/recorder.js";
import { Replayer } from "./recording/replayer.js";
import { changesSince, restsOn } from "./recording/staleness.js";
import type { CaseRun, Check } from "./result.js";
import type { StandIns } from "./stand-ins.js";
import { withoutPaths } from "./without-paths.js";

/** What the runs of one skill's cases share. */
export interface Bench {
  skill: Skill;
  /** The skill folder that holds the cases. */
  casesFolder: string;
  runtime: Runtime;
  models: ModelSource;
  modelName: string;
  judges?: ModelSource;
  standIns?: StandIns;
  yes: boolean;
  isRecording: boolean;
  /** The skill is not in the runtime's catalog, so only the outcome is checked. */
  isAbsent?: boolean;
  signal?: AbortSignal;
}

export interface Attempt {
  run: CaseRun;
  notes: string[];
  /** Whether the checks that also hold without the skill passed. */
  isOutcomeGood?: boolean;
  recorded?: RecordedRun;
}

/** One run of a case, with a real model. */
export function runCase(test: EvalCase, bench: Bench): Promise<Attempt> {
  const { skill, runtime, models, judges, standIns, signal } = bench;
  return inOwnHome(bench, async (config) => {
    const live = new LiveEnvironment(runtime, test, standIns, bench.yes);
    const recorder = bench.isRecording ? new Recorder(live) : undefined;
    const startedAt = performance.now();
    const env = { ...standInVariables(bench), ...config.env };
    const played = await play(test, bench, { ...config, env }, recorder ?? live, models);
    const cost = { milliseconds: Math.round(performance.now() - startedAt), ...tokensOf(played) };
    let error = played.error;
    let verdicts: Check[] | undefined;
    if (judges && !error && proseOf(test).length) {
      verdicts = await judge(test, played, { runtime, models: judges, signal }).catch((cause) => {
        error = `The judge failed. ${messageOf(cause)}`;
        return undefined;
      });
    }
    const attempt = grade(test, bench, played, { verdicts, cost, notes: live.notes(), error });
    if (!recorder || attempt.run.verdict === "errored") return attempt;
    recorder.noteSubagents(played.events);
    const involved = Object.keys(recorder.heard.tools);
    const heard = { replies: played.turns.flatMap(repliesOf), ...recorder.heard, verdicts, notes: live.notes() };
    const hashes = restsOn(skill, test, involved, runtime.catalog.view);
    return { ...attempt, recorded: { model: bench.modelName, restsOn: hashes, ...heard, cost } };
  });
}

/** One recorded run, through the agent and the checks as they are now. */
export function replayCase(test: EvalCase, recorded: RecordedRun | undefined, bench: Bench): Promise<Attempt> {
  const { skill, runtime } = bench;
  const unusable = (reason: string): Attempt => {
    const text = `${reason} Run: skillgate eval ${skill.name} --record`;
    const checks: Check[] = [{ text: "Replay", passed: false, judgedBy: "code", reason: text }];
    return { run: { ...notRun, verdict: "failed", checks }, notes: [] };
  };
  return inOwnHome(bench, async (config) => {
    if (!recorded) return unusable("The case has no recording.");
    const changes = changesSince(recorded, skill, test, runtime.catalog.view);
    if (changes.length) return unusable(`The recording is stale: ${changes.join(", ")}.`);
    const replayer = new Replayer(recorded);
    // The recording has the replies that were stored, and none of the questions that led a small model to them.
    const models = new ModelSource({ ...config, settings: { ...config.settings, smallModel: false } }, replayer.model);
    const played = await play(test, bench, config, replayer, models);
    if (replayer.departure) return unusable(`The recording is stale: ${replayer.departure}.`);
    const verdicts = bench.judges && recorded.verdicts?.map((verdict): Check => ({ ...verdict, judgedBy: "model" }));
    return grade(test, bench, played, { verdicts, cost: recorded.cost, notes: replayer.notes(), error: played.error });
  });
}

const notRun = { loadedSkills: [], transcript: [], milliseconds: 0, inputTokens: 0, outputTokens: 0, modelCalls: 0 };

export function erroredAttempt(error: string): Attempt {
  return { run: { ...notRun, verdict: "errored", checks: [], error }, notes: [] };
}

/** Workspaces and saved results go to a folder that lasts for one run. What comes out has no secret and no path. */
async function inOwnHome(bench: Bench, work: (config: Config) => Promise<Attempt>): Promise<Attempt> {
  const { skill, runtime, signal } = bench;
  const home = await realpath(await mkdtemp(join(tmpdir(), "skillgate-eval-")));
  try {
    const attempt = await work({ ...runtime.config, home, workspaceHome: home }).catch((error) => {
      signal?.throwIfAborted();
      return erroredAttempt(messageOf(error));
    });
    const others = [...attempt.run.loadedSkills, ...Object.keys(attempt.recorded?.tools ?? {})];
    const skills = [skill, ...others.flatMap((name) => runtime.catalog.find(name) ?? [])];
    const folders = skills.map(({ name, folder }): [string, string] => [name, folder]);
    return withoutPaths(runtime.secrets.redactData(attempt), [["run", home], ...folders]);
  } finally {
    await rm(home, { recursive: true, force: true, maxRetries: 3 });
  }
}

function play(
  test: EvalCase,
  bench: Bench,
  config: Config,
  environment: EvalEnvironment,
  models: ModelSource,
): Promise<Played> {
  const runtime = runtimeIn(environment, bench.runtime, config);
  return playCase({ ...bench.skill, folder: bench.casesFolder }, test, {
    runtime,
    models,
    environment,
    signal: bench.signal,
  });
}

/** Or else a load would tell the model that a server which is stood in for lacks its key. */
function standInVariables({ runtime, standIns }: Bench): Record<string, string> {
  const names = runtime.catalog.skills.flatMap((skill) => {
    const unset = Object.values(skill.servers).flatMap((server) => unsetVariables(server, runtime.config.env));
    return unset.length && standIns?.has(skill) ? unset : [];
  });
  return Object.fromEntries(names.map((name) => [name, "unused"]));
}

function tokensOf({ events }: Played): { inputTokens: number; outputTokens: number } {
  const calls = events.filter((event) => event.type === "model_finished");
  return {
    inputTokens: calls.reduce((sum, call) => sum + call.inputTokens, 0),
    outputTokens: calls.reduce((sum, call) => sum + call.outputTokens, 0),
  };
}

function grade(
  test: EvalCase,
  { skill, isAbsent }: Bench,
  played: Played,
  { verdicts, cost, notes, error }: Pick<RecordedRun, "cost" | "notes"> & { verdicts?: Check[]; error?: string },
): Attempt {
  // A run that broke off shows nothing about the skill.
  const outcome = played.error ? [] : [...outcomeChecks(test, played), ...(verdicts ?? [])];
  const checks = played.error || isAbsent ? outcome : [...routeChecks(skill.name, test, played), ...outcome];
  const run: CaseRun = {
    verdict: checks.some(({ passed }) => !passed) ? "failed" : error ? "errored" : "passed",
    checks,
    error,
    loadedSkills: chosenSkills(played),
    transcript: played.turns.flatMap(({ transcript }) => transcript),
    modelCalls: played.turns.reduce((sum, { steps }) => sum + steps, 0),
    ...cost,
  };
  const skipped = verdicts || error ? 0 : proseOf(test).length;
  const isBare = !error && checks.length === 1 && test.should_trigger === undefined && test.kind !== "distractor";
  return {
    run,
    isOutcomeGood: outcome.length && !error ? outcome.every(({ passed }) => passed) : undefined,
    notes: [
      ...notes,
      ...slipsInForbiddenTools(test, played),
      ...(skipped ? [`${skipped} prose assertion(s) were not judged.`] : []),
      ...(isBare ? ["Nothing was checked but that the skill loads."] : []),
    ],
  };
}
