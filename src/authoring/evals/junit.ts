import { create } from "xmlbuilder2";
import type { CaseResult, EvalReport } from "./result.js";
import { totals } from "./summarise.js";

/** A suite for each skill, and a test for each case. */
export function junitXml({ cases }: EvalReport): string {
  const root = create({ encoding: "UTF-8", invalidCharReplacement: "\uFFFD" }).ele("testsuites", counts(cases));
  for (const name of new Set(cases.map(({ skill }) => skill))) {
    const own = cases.filter(({ skill }) => skill === name);
    const suite = root.ele("testsuite", { name: literal(name), ...counts(own) });
    for (const result of own) {
      const { id, verdict, reasons, notes = [] } = result;
      const test = suite.ele("testcase", { classname: literal(name), name: literal(id), time: counts([result]).time });
      if (verdict !== "passed")
        test
          .ele(verdict === "failed" ? "failure" : "error", { message: literal(reasons[0] ?? "") })
          .txt(literal(reasons.join("\n")));
      if (notes.length) test.ele("system-out").txt(literal(notes.join("\n")));
    }
  }
  return root.end({ prettyPrint: true });
}

// xmlbuilder2 leaves whatever looks like an entity as it is, and a parser refuses `&nbsp;`.
function literal(text: string): string {
  return text.replaceAll("&", "&amp;");
}

function counts(cases: CaseResult[]): { tests: number; failures: number; errors: number; time: number } {
  const { failed, errored } = totals(cases);
  const milliseconds = cases.flatMap(({ runs }) => runs).reduce((sum, run) => sum + run.milliseconds, 0);
  return { tests: cases.length, failures: failed, errors: errored, time: milliseconds / 1000 };
}
