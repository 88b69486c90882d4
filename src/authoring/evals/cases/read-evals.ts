// This folder reads a skill's eval cases, and checks their form.

import { parse as parsePath } from "node:path";
import { globSync } from "tinyglobby";
import { parse as parseYaml } from "yaml";
import { describeIssues } from "../../../config/settings.js";
import { messageOf, SkillgateError } from "../../../util/errors.js";
import { isRecord } from "../../../util/json.js";
import { decodeText } from "../../../util/text.js";
import { readInSkill } from "./input-files.js";
import { nearMiss, parseCase } from "./parse-case.js";
import { type EvalCase, type StandIn, standInsSchema } from "./schema.js";

export interface Evals {
  cases: EvalCase[];
  standIns: StandIn[];
  /** Files and cases that cannot be read. The `id` of a whole file is its path. */
  problems: { id: string; file: string; message: string }[];
}

const caseFiles = ["evals/evals.json", "test_cases/*.{json,yaml,yml}"];
// YAML is far slower to parse.
const MAX_MEGABYTES = { json: 4, yaml: 0.25 };

/** Reads a skill's evals/evals.json and test_cases/. One broken case does not hide the others. */
export function readEvals(folder: string): Evals {
  const evals: Evals = { cases: [], standIns: [], problems: [] };
  const ids = new Set<string>();
  const attempt = (id: string, file: string, read: () => void): void => {
    try {
      read();
    } catch (error) {
      evals.problems.push({ id, file, message: messageOf(error) });
    }
  };
  for (const file of globSync(caseFiles, { cwd: folder, caseSensitiveMatch: false }).sort()) {
    attempt(file, file, () => {
      const data = readData(folder, file);
      const list = casesIn(data);
      if (list) evals.standIns.push(...standInsIn(folder, data));
      else if (file.startsWith("evals/")) throw new SkillgateError('It has no "evals" list.');
      const stem = file.startsWith("evals/") ? [] : [parsePath(file).name];
      for (const [index, written] of (list ?? [data]).entries()) {
        const place = [...stem, ...(list ? [index + 1] : [])].join("-");
        const given = isRecord(written) ? written.id : undefined;
        attempt(typeof given === "string" || typeof given === "number" ? String(given) : place, file, () => {
          const parsed = parseCase(written, place);
          if (ids.has(parsed.id)) throw new SkillgateError("Another case has this id.");
          ids.add(parsed.id);
          evals.cases.push(parsed);
        });
      }
    });
  }
  return evals;
}

function readData(folder: string, file: string): unknown {
  const isJson = /\.json$/i.test(file);
  const text = decodeText(readInSkill(folder, file, isJson ? MAX_MEGABYTES.json : MAX_MEGABYTES.yaml));
  // Aliases can make a cycle, which JSON refuses here and not in the middle of a run.
  return JSON.parse(isJson ? text : JSON.stringify(parseYaml(text, { logLevel: "error" })));
}

function casesIn(data: unknown): unknown[] | undefined {
  return (isRecord(data) ? [data.evals, data.cases, data.test_cases, data.tests] : [data]).find(Array.isArray);
}

function standInsIn(folder: string, data: unknown): StandIn[] {
  if (!isRecord(data)) return [];
  const { stand_in_tools: given = [], ...others } = data;
  const slip = Object.keys(others).find((key) => nearMiss(key, ["stand_in_tools"]));
  if (slip) throw new SkillgateError(`Unknown key "${slip}". Did you mean "stand_in_tools"?`);
  const parsed = standInsSchema.safeParse(typeof given === "string" ? readData(folder, given) : given);
  if (!parsed.success) throw new SkillgateError(`stand_in_tools: ${describeIssues(parsed.error)}`);
  return parsed.data;
}
