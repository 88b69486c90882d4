export type CaseKind = "standard" | "boundary" | "failure" | "distractor";
export type Verdict = "passed" | "failed" | "errored";

export interface Check {
  text: string;
  passed: boolean;
  judgedBy: "code" | "model";
  /** What was seen. */
  reason: string;
}

export interface TranscriptEntry {
  role: "user" | "assistant" | "tool";
  text: string;
  /** Of a tool's entry. */
  call?: { name: string; args: unknown; ok: boolean };
}

export interface CaseRun {
  verdict: Verdict;
  checks: Check[];
  /** Why it errored. */
  error?: string;
  /** Every skill that was loaded at any point, other than as a dependency. */
  loadedSkills: string[];
  transcript: TranscriptEntry[];
  milliseconds: number;
  inputTokens: number;
  outputTokens: number;
  modelCalls: number;
}

/** Errored runs do not count. With no other run, `rate` and `interval` are `null`. */
export interface PassRate {
  passes: number;
  runs: number;
  rate: number | null;
  /** Wilson, 95%. */
  interval: [low: number, high: number] | null;
}

/** The other side's rate. */
export interface Comparison extends PassRate {
  /** This side's, if it is not the case's: without the skill, only outcomes count. */
  own?: PassRate;
  isRegression: boolean;
}

export interface CaseResult {
  skill: string;
  id: string;
  kind: CaseKind;
  prompt: string;
  shouldTrigger: boolean;
  verdict: Verdict;
  /** Why it failed or errored. */
  reasons: string[];
  passRate: PassRate;
  runs: CaseRun[];
  /** What limits the verdict: stand-ins, rejected calls, assertions that were not judged. */
  notes?: string[];
  /** The same case under `EvalReport.comparedWith`. */
  compared?: Comparison;
}

export interface EvalReport {
  version: 1;
  model: string;
  startedAt: string;
  /** The runs, with their times and tokens, come from recordings. */
  isReplay?: boolean;
  passed: number;
  failed: number;
  errored: number;
  regressions: number;
  passRate: PassRate;
  /** For people: "without the skill", or a baseline's name. */
  comparedWith?: string;
  cases: CaseResult[];
}
