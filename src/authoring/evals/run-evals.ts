// This folder is `skillgate eval`: it plays a skill's cases through the agent, and checks what happened.

import { setMaxListeners } from "node:events";
import { basename } from "node:path";
import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import pMap from "p-map";
import { skillKey } from "../../catalog/names.js";
import type { Skill } from "../../catalog/skill.js";
import type { Config } from "../../config/config.js";
import { endpointFrom } from "../../models/endpoint.js";
import { ModelSource } from "../../models/model-source.js";
import { createRuntime, type Runtime } from "../../runtime.js";
import type { Baseline } from "./baseline.js";
import type { EvalCase } from "./cases/schema.js";
import { hasOutcomeChecks } from "./checks.js";
import { proseOf } from "./judge.js";
import { type Recording, readRecording, writeRecording } from "./recording/format.js";
import type { EvalReport } from "./result.js";
import { type Attempt, type Bench, erroredAttempt, replayCase, runCase } from "./run-case.js";
import { type Selection, type Suite, selectSuites } from "./select.js";
import { StandIns } from "./stand-ins.js";
import { caseResult, type Trial, totals } from "./summarise.js";
import { withoutPaths } from "./without-paths.js";

export interface EvalOptions extends Selection {
  repeat?: number;
  concurrency?: number;
  /** Default: the endpoint in the environment, else the embedded model. */
  model?: BaseChatModel;
  /** A model, or the name of one. Default: the model under test. */
  judge?: BaseChatModel | string | false;
  /** Lets tools that need approval run. */
  yes?: boolean;
  /** Uses real servers in place of stand-ins. */
  live?: boolean;
  record?: boolean;
  replay?: boolean;
  /** Also runs each case with the skill absent. */
  without?: boolean;
  baseline?: Baseline;
  onProgress?: (done: number, total: number) => void;
  signal?: AbortSignal;
}

interface Job {
  run(): Promise<Attempt>;
  results: Attempt[];
}

const USUAL_CONCURRENCY = 4;

/** Runs skills' cases against the whole catalog of `given`. It leaves nothing in the user's home. */
export async function runEvals(given: Config, options: EvalOptions = {}): Promise<EvalReport> {
  const { judge, model, replay = false, signal, onProgress } = options;
  const startedAt = new Date().toISOString();
  const config = evalConfig(given, replay);
  // Every run listens, which is no leak.
  if (signal) setMaxListeners(0, signal);
  const runtime = createRuntime(config);
  const models = new ModelSource(config, model);
  const judges = judge === false ? undefined : judge ? judgeSource(config, judge) : models;
  const resources = [runtime, models, ...(judges && judges !== models ? [judges] : [])];
  try {
    const suites = selectSuites(runtime.catalog, options);
    const recordings = new Map(
      suites.map(({ skill }) => [skill, replay || options.record ? readRecording(skill.folder) : new Map()]),
    );
    const modelName = replay ? recordedModels([...recordings.values()]) : nameOf(await models.get(), config);
    const jobs: Job[] = [];
    const trials = suites.flatMap(({ skill, folder, cases, problems }): Trial[] => {
      const benchOn = (each: Runtime): Bench => ({
        ...{ skill, casesFolder: folder, runtime: each, models, modelName, judges, signal },
        standIns: options.live ? undefined : new StandIns({ ...skill, folder }, each.catalog.view),
        yes: options.yes === true,
        isRecording: options.record === true && each === runtime,
        isAbsent: each !== runtime,
      });
      const bench = benchOn(runtime);
      const control = options.without ? benchOn(createRuntime(withoutSkill(config, skill))) : undefined;
      if (control) resources.push(control.runtime);
      const plan = (test: EvalCase): Trial => {
        const trial: Trial = { skill: skill.name, id: test.id, test, attempts: [], controls: [] };
        const repeated = (on: Bench, results: Attempt[]): Job[] =>
          Array.from({ length: options.repeat ?? 1 }, () => ({ run: () => runCase(test, on), results }));
        const recorded = recordings.get(skill)?.get(test.id) ?? [undefined];
        if (!replay) jobs.push(...repeated(bench, trial.attempts));
        else
          for (const run of recorded) jobs.push({ run: () => replayCase(test, run, bench), results: trial.attempts });
        const isComparable = hasOutcomeChecks(test) || (judges && proseOf(test).length > 0);
        if (control && isComparable) jobs.push(...repeated(control, trial.controls));
        return trial;
      };
      const unread = problems.map(({ id, file, message }) => {
        return { skill: skill.name, id, attempts: [erroredAttempt(`${file}: ${message}`)], controls: [] };
      });
      return [...cases.map(plan), ...unread];
    });

    const isEmbedded = !replay && !model && !endpointFrom(config.env);
    const concurrency = isEmbedded ? 1 : (options.concurrency ?? USUAL_CONCURRENCY);
    let done = 0;
    onProgress?.(done, jobs.length);
    const work = async ({ run, results }: Job): Promise<void> => {
      signal?.throwIfAborted();
      results.push(await run());
      onProgress?.(++done, jobs.length);
    };
    // After a cancel, this waits for the runs to remove their folders.
    await pMap(jobs, work, { concurrency, stopOnError: false });

    if (options.record) for (const suite of suites) save(suite, trials, recordings.get(suite.skill) as Recording);
    const cases = trials.map((trial) => caseResult(trial, options.baseline));
    for (const result of cases) result.prompt = withoutPaths(runtime.secrets.redact(result.prompt), []);
    const comparedWith = options.without ? "without the skill" : options.baseline?.name;
    return { version: 1, model: modelName, startedAt, isReplay: replay, ...totals(cases), comparedWith, cases };
  } finally {
    await Promise.all(resources.map((resource) => resource.close()));
  }
}

function evalConfig(config: Config, isReplay: boolean): Config {
  const { settings } = config;
  // A fallback would be graded under another model's name. A replay has no embeddings, and no model to summarise.
  const always = { log: { ...settings.log, enabled: false }, fallbackModel: undefined };
  const offline = isReplay ? { embeddings: false as const, contextTokens: 1e9 } : {};
  return { nextForAll: [], ...config, settings: { ...settings, ...always, ...offline } };
}

function withoutSkill(config: Config, { name }: Skill): Config {
  const others = Object.entries(config.settings.skillSettings).filter(([key]) => skillKey(key) !== skillKey(name));
  const skillSettings = { ...Object.fromEntries(others), [name]: { enabled: false } };
  return { ...config, settings: { ...config.settings, skillSettings } };
}

function judgeSource(config: Config, judge: BaseChatModel | string): ModelSource {
  if (typeof judge !== "string") return new ModelSource(config, judge);
  return new ModelSource({ ...config, env: { ...config.env, SKILLGATE_MODEL: judge } });
}

function nameOf(model: BaseChatModel, { env }: Config): string {
  const { model: name } = model as { model?: unknown };
  if (typeof name === "string" && endpointFrom(env)) return name;
  // The embedded model may be named by a path.
  return basename(typeof name === "string" ? name : (env.SKILLGATE_MODEL ?? model._llmType()));
}

function recordedModels(recordings: Recording[]): string {
  const runs = recordings.flatMap((recording) => [...recording.values()].flat());
  return [...new Set(runs.map(({ model }) => model))].join(", ") || "none";
}

/** A case that was not run, or that only errored, keeps its earlier recording. */
function save({ skill, ids }: Suite, trials: Trial[], earlier: Recording): void {
  const recording: Recording = new Map();
  for (const id of ids) {
    const trial = trials.find((other) => other.skill === skill.name && other.id === id);
    const fresh = trial?.attempts.flatMap(({ recorded }) => recorded ?? []);
    const runs = fresh?.length ? fresh : earlier.get(id);
    if (runs) recording.set(id, runs);
  }
  if (recording.size) writeRecording(skill.folder, recording);
}
