import picomatch from "picomatch";
import { skillKey } from "../../catalog/names.js";
import { toValidName } from "../../tools/tool-names.js";
import { isRecord } from "../../util/json.js";
import { nearMiss } from "./cases/parse-case.js";
import { inTime, regExpOf } from "./cases/pattern.js";
import type { Checks, EvalCase, ExpectedCall } from "./cases/schema.js";
import { type Played, type PlayedTurn, shouldTrigger } from "./play-case.js";
import type { Check } from "./result.js";

interface Call {
  name: string;
  args: unknown;
  ok: boolean;
  text: string;
}

const QUOTED_CHARACTERS = 300;

const check = (text: string, passed: boolean, reason: string): Check => ({ text, passed, judgedBy: "code", reason });
const listed = (names: string[]): string => names.join(", ") || "none";
const quoted = (text: string): string =>
  text.length > QUOTED_CHARACTERS ? `${text.slice(0, QUOTED_CHARACTERS).toWellFormed()}…` : text;
const callsOf = (turns: PlayedTurn[]): Call[] =>
  turns.flatMap(({ transcript }) => transcript.flatMap(({ call, text }) => (call ? [{ ...call, text }] : [])));

/** Checks how the agent went about it: the trigger, the tools and the steps. */
export function routeChecks(skill: string, test: EvalCase, played: Played): Check[] {
  const stopped = played.turns.at(-1)?.stopped;
  const own = overRunAndTurns(test, played, (wanted, turns) => {
    const calls = callsOf(turns);
    const steps = turns.reduce((sum, turn) => sum + turn.steps, 0);
    const isCut = turns.at(-1)?.stopped === "budget";
    const budgets = wanted.max_steps ? [wanted.max_steps] : [];
    return [
      ...(wanted.expect_tools.length ? [callsInOrder(wanted.expect_tools, calls)] : []),
      ...wanted.forbidden_tools.map((name) => {
        const made = calls.find((call) => call.name === toValidName(name));
        const reason = made ? `It was called with ${quoted(JSON.stringify(made.args))}.` : "It was not called.";
        return check(`Does not call ${name}`, !made, reason);
      }),
      ...budgets.map((most) =>
        check(
          `Takes at most ${most} model call(s)`,
          isCut ? steps < most : steps <= most,
          isCut ? `It was stopped, unfinished, after ${steps}.` : `It took ${steps}.`,
        ),
      ),
    ];
  });
  const why = stopped === "budget" ? "It ran out of model calls." : "The model gave an empty reply twice.";
  return [triggerCheck(skill, test, played), ...own, ...(stopped ? [check("Finishes", false, why)] : [])];
}

/** Checks what the user got: the answer and the files. */
export function outcomeChecks(test: EvalCase, played: Pick<Played, "turns">): Check[] {
  return overRunAndTurns(test, played, (wanted, turns) => {
    const answer = turns.map((turn) => turn.answer).join("\n");
    const files = turns.flatMap((turn) => turn.files);
    const has = (words: string): boolean => answer.toLowerCase().includes(words.toLowerCase());
    const seen = `The answer was: ${quoted(answer.trim()) || "(none)"}`;
    return [
      ...wanted.answer_contains.map((words) => check(`The answer contains "${words}"`, has(words), seen)),
      ...wanted.answer_excludes.map((words) => check(`The answer excludes "${words}"`, !has(words), seen)),
      ...wanted.answer_matches.map((source) =>
        check(
          `The answer matches /${source}/`,
          inTime(source, () => regExpOf(source).test(answer)),
          seen,
        ),
      ),
      ...wanted.expect_files.map((glob) =>
        check(
          `Writes ${glob}`,
          inTime(glob, () => files.some((file) => isNamedBy(file, glob))),
          `Files written: ${listed(files)}.`,
        ),
      ),
    ];
  });
}

function isNamedBy(file: string, written: string): boolean {
  const glob = written.replaceAll("\\", "/");
  return file === glob || picomatch.isMatch(file, glob, { dot: true });
}

/** Notes on forbidden tools that look misspelt, since such a check cannot fail. */
export function slipsInForbiddenTools(test: EvalCase, { events }: Played): string[] {
  const bound = events.flatMap((event) => (event.type === "model_finished" ? event.tools : []));
  return [test, ...test.turns].flatMap(({ forbidden_tools }) =>
    forbidden_tools.flatMap((name) => {
      const meant = !bound.includes(toValidName(name)) && nearMiss(name, bound);
      return meant ? [`The run had no tool ${name} to forbid. Did you mean ${meant}?`] : [];
    }),
  );
}

/** The skills that were loaded other than as a dependency, or asked for once they had been. */
export function chosenSkills({ events, turns }: Played): string[] {
  const asked = callsOf(turns).flatMap((call) => (call.ok ? (skillAskedFor(call) ?? []) : []));
  const chosen = events.flatMap((event) =>
    event.type === "skill_loaded" && (event.by !== "dependency" || asked.includes(skillKey(event.skill)))
      ? [event.skill]
      : [],
  );
  return [...new Set(chosen)];
}

function skillAskedFor({ name, args }: Call): string | undefined {
  return name === "load_skill" && isRecord(args) ? skillKey(String(args.name)) : undefined;
}

function triggerCheck(skill: string, test: EvalCase, played: Played): Check {
  const chosen = chosenSkills(played);
  const isLoaded = chosen.includes(skill);
  const failure = callsOf(played.turns).find((call) => !call.ok && skillAskedFor(call) === skillKey(skill));
  const seen = chosen.length ? `Loaded: ${listed(chosen)}.` : "No skill was loaded.";
  if (isLoaded === shouldTrigger(test)) {
    const isMistaken = !isLoaded && failure;
    const text = isLoaded ? `Loads ${skill}` : `Does not load ${skill}`;
    return check(text, !isMistaken, isMistaken ? "The model asked for it, though it failed to load." : seen);
  }
  if (isLoaded) return check(`Does not load ${skill}`, false, `${seen} Its description may claim too much.`);
  const reason = failure ? quoted(failure.text) : `${seen} The model did not choose it by its description.`;
  return check(`Loads ${skill}`, false, reason);
}

function overRunAndTurns(
  test: EvalCase,
  { turns }: Pick<Played, "turns">,
  make: (wanted: Checks, turns: PlayedTurn[]) => Check[],
): Check[] {
  const ofTurns = test.turns.flatMap((wanted, index) =>
    make(wanted, turns.slice(index, index + 1)).map((made) => ({ ...made, text: `Turn ${index + 1}: ${made.text}` })),
  );
  return [...make(test, turns), ...ofTurns];
}

function callsInOrder(expected: ExpectedCall[], calls: Call[]): Check {
  const describe = ({ name, args, ok }: ExpectedCall): string =>
    `${name}${args ? ` ${JSON.stringify(args)}` : ""}${ok === false ? " (failing)" : ""}`;
  const text = `Calls ${expected.map(describe).join(", then ")}`;
  const seen = `Calls: ${listed(calls.map(({ name }) => name))}.`;
  let rest = calls;
  for (const { name, args = {}, ok } of expected) {
    const named = rest.filter((call) => call.name === toValidName(name));
    const fitting = named.filter((call) => isSubset(args, call.args));
    const match = fitting.find((call) => ok === null || call.ok === ok);
    if (match) rest = rest.slice(rest.indexOf(match) + 1);
    else if (fitting[0])
      return check(text, false, `${name} ${ok ? "failed" : "succeeded"}: ${quoted(fitting[0].text)}`);
    else if (named[0]) return check(text, false, `${name} was given ${quoted(JSON.stringify(named[0].args))}.`);
    else return check(text, false, `${name} was not called${rest === calls ? "" : " at its place"}. ${seen}`);
  }
  return check(text, true, seen);
}

function isSubset(part: unknown, whole: unknown): boolean {
  if (isRecord(part))
    return isRecord(whole) && Object.entries(part).every(([key, value]) => isSubset(value, whole[key]));
  if (!Array.isArray(part)) return part === whole;
  return Array.isArray(whole) && part.length === whole.length && part.every((item, at) => isSubset(item, whole[at]));
}

export function hasOutcomeChecks(test: EvalCase): boolean {
  return outcomeChecks(test, { turns: [] }).length > 0;
}
