import { baselineText, readBaseline } from "../../authoring/evals/baseline.js";
import { compareRollout } from "../../authoring/evals/compare-rollout.js";
import { describeReport } from "../../authoring/evals/describe-report.js";
import { junitXml } from "../../authoring/evals/junit.js";
import { type EvalOptions, runEvals } from "../../authoring/evals/run-evals.js";
import { evalPage } from "../../authoring/report/eval-page.js";
import { loadConfig } from "../../config/config.js";
import { UsageError } from "../../util/errors.js";
import { bar } from "../../util/format.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, printResult, settingsOf, writeReport } from "../options.js";

type Flags = Pick<EvalOptions, "repeat" | "concurrency" | "judge" | "yes" | "live" | "record" | "replay" | "without">;

interface Options extends GlobalOptions, Flags {
  case?: string[];
  rollout?: boolean;
  baseline?: string;
  saveBaseline?: string;
  junit?: string;
  html?: string | true;
}

const LOG_EVERY_MILLISECONDS = 5000;

export default async function evaluate(options: Options, skill?: string): Promise<void> {
  // In `eval --html NAME`, the skill's name is taken for the file's.
  if (!skill && typeof options.html === "string" && /^[^./\\]+$/.test(options.html))
    throw new UsageError(`Put a skill's name before --html, or name the page ${options.html}.html.`);
  const config = loadConfig(settingsOf(options));
  const baseline = options.baseline === undefined ? undefined : readBaseline(options.baseline);
  const onProgress = process.stderr.isTTY ? drawProgress : logProgress();
  let running: ReturnType<typeof runEvals> | undefined;
  // A cancelled run closes its own servers.
  const close = async (): Promise<void> => void (await Promise.allSettled([running]));
  await withResource({ close }, async (_resource, signal) => {
    running = (options.rollout ? compareRollout : runEvals)(config, {
      ...options,
      skill,
      cases: options.case,
      baseline,
      onProgress,
      signal,
    });
    const report = await running;
    printResult(options, report, () => describeReport(report));
    if (report.failed + report.errored + report.regressions > 0) process.exitCode = 1;
    if (options.saveBaseline) writeReport(options.saveBaseline, baselineText(report));
    if (options.junit) writeReport(options.junit, junitXml(report));
    if (options.html) writeReport(options.html === true ? "skillgate-eval.html" : options.html, evalPage(report));
  });
}

/** A log cannot redraw a bar, so it gets a line at the start and then one every few seconds. */
function logProgress(): EvalOptions["onProgress"] {
  let next = 0;
  return (done, total) => {
    if (Date.now() < next) return;
    next = Date.now() + LOG_EVERY_MILLISECONDS;
    console.error(`${done}/${total} runs`);
  };
}

function drawProgress(done: number, total: number): void {
  process.stderr.write(`\r${bar(done / Math.max(total, 1))} ${done}/${total} runs${done === total ? "\n" : ""}`);
}
