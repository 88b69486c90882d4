import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { z } from "zod";
import { messageOf, UsageError } from "../../util/errors.js";
import { decodeText } from "../../util/text.js";
import type { EvalReport } from "./result.js";

const baselineSchema = z.object({
  version: z.literal(1),
  cases: z.array(
    z.object({
      skill: z.string(),
      id: z.string(),
      passRate: z.object({ passes: z.int().min(0), runs: z.int().min(0) }),
    }),
  ),
});

/** Pass rates to compare with. An `EvalReport`'s cases will do. */
export interface Baseline {
  name: string;
  cases: z.output<typeof baselineSchema>["cases"];
}

export function readBaseline(file: string): Baseline {
  try {
    return { name: basename(file), cases: baselineSchema.parse(JSON.parse(decodeText(readFileSync(file)))).cases };
  } catch (error) {
    const cause = error instanceof z.ZodError ? "It is not a baseline of version 1." : messageOf(error);
    throw new UsageError(`${file}: ${cause} --save-baseline writes one.`);
  }
}

export function baselineText(report: EvalReport): string {
  const { model, startedAt } = report;
  return `${JSON.stringify({ ...baselineSchema.parse(report), model, startedAt }, null, 2)}\n`;
}
