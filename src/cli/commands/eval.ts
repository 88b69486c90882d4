import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { loadConfig } from "../../config.js";
import { baselineText, readBaseline } from "../../evals/baseline.js";
import { describeReport } from "../../evals/describe-report.js";
import { junitXml } from "../../evals/junit.js";
import { type EvalOptions, runEvals } from "../../evals/run-evals.js";
import { evalPage } from "../../report/eval-page.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";

type Flags = Pick<EvalOptions, "repeat" | "concurrency" | "judge" | "yes" | "live" | "record" | "replay" | "without">;

interface Options extends GlobalOptions, Flags {
  case?: string[];
  baseline?: string;
  saveBaseline?: string;
  junit?: string;
  html?: string | true;
}

const barWidth = 24;

export default async function evaluate(options: Options, skill?: string): Promise<void> {
  const config = loadConfig(settingsOf(options));
  const baseline = options.baseline === undefined ? undefined : readBaseline(options.baseline);
  const onProgress = process.stderr.isTTY ? drawProgress : undefined;
  let running: ReturnType<typeof runEvals> | undefined;
  // A cancelled run closes its own servers.
  const close = async (): Promise<void> => void (await Promise.allSettled([running]));
  await withResource({ close }, async (_resource, signal) => {
    running = runEvals(config, { ...options, skill, cases: options.case, baseline, onProgress, signal });
    const report = await running;
    printResult(options, report, () => describeReport(report));
    if (report.failed + report.errored + report.regressions > 0) process.exitCode = 1;
    if (options.saveBaseline) save(options.saveBaseline, baselineText(report));
    if (options.junit) save(options.junit, junitXml(report));
    if (options.html) save(options.html === true ? "skillgate-eval.html" : options.html, evalPage(report));
  });
}

function save(file: string, text: string): void {
  mkdirSync(dirname(resolve(file)), { recursive: true });
  writeFileSync(file, text);
  console.error(`Wrote ${file}`);
}

function drawProgress(done: number, total: number): void {
  const bar = "#".repeat(Math.floor((barWidth * done) / Math.max(total, 1))).padEnd(barWidth, "-");
  process.stderr.write(`\r[${bar}] ${done}/${total} runs${done === total ? "\n" : ""}`);
}
