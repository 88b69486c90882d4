export const markup = `</pre></td></title></style><img src="x" onerror="document.title='ran'"><script>document.title='ran'</script><a href="x">'&amp;`;

export const rate = (passes, runs, interval = [0.2, 0.9]) => ({ passes, runs, rate: passes / runs, interval });

export const caseRun = (fields = {}) => ({
  verdict: "passed",
  checks: [],
  loadedSkills: ["weather"],
  transcript: [],
  milliseconds: 1200,
  inputTokens: 900,
  outputTokens: 80,
  modelCalls: 2,
  ...fields,
});

export const caseResult = (fields = {}) => ({
  skill: "weather",
  id: "1",
  kind: "standard",
  prompt: "北京明天会下雨吗？",
  shouldTrigger: true,
  verdict: "passed",
  reasons: [],
  passRate: rate(1, 1),
  runs: [caseRun()],
  ...fields,
});

export function evalReport(cases, fields = {}) {
  const having = (verdict) => cases.filter((result) => result.verdict === verdict).length;
  return {
    version: 1,
    model: "stand-in",
    startedAt: "2027-01-02T09:30:00.000Z",
    passed: having("passed"),
    failed: having("failed"),
    errored: having("errored"),
    regressions: cases.filter(({ compared }) => compared?.isRegression).length,
    passRate: cases.length ? rate(having("passed"), cases.length) : { passes: 0, runs: 0, rate: null, interval: null },
    cases,
    ...fields,
  };
}

export const figures = (fields = {}) => ({
  loads: 120,
  failedLoads: 1,
  unusedLoads: 9,
  toolCalls: 1340,
  successRate: 0.999,
  p50: 85,
  p95: 2400,
  tokens: 1_250_000,
  approvalsRefused: 2,
  quality: 87,
  ...fields,
});

export const statistics = (fields = {}) => ({
  events: 0,
  turns: 0,
  skills: [],
  neverUsed: [],
  loadedNotUsed: [],
  unmatched: [],
  mistaken: [],
  days: [],
  failedTraces: [],
  ...fields,
});

/** A turn whose tool call failed, with `text` in every field. */
export function failedTurn(text) {
  const skill = { skill: text, version: text };
  const timed = { milliseconds: 40, retries: 0, result: text };
  const events = [
    { type: "turn_started", request: text },
    { type: "skill_loaded", ...skill, by: "model", tools: [text], isCallable: true, milliseconds: 5 },
    {
      type: "model_finished",
      ...timed,
      model: text,
      ok: true,
      inputTokens: 9,
      outputTokens: 3,
      skills: [],
      tools: [text],
    },
    { type: "tool_finished", ...timed, ...skill, id: "1", tool: text, ok: false, outcome: "failed", args: { text } },
  ];
  const ids = { trace: text, thread: text };
  return {
    ...ids,
    events: events.map((event, second) => ({ v: 1, time: `2027-01-02T09:30:0${second}.000Z`, ...ids, ...event })),
  };
}
