import type { Outcome } from "../../authoring/install/review.js";
import type { Release } from "../../catalog/lock-file.js";
import { versionId } from "../../catalog/version.js";
import { plainLine } from "./plain.js";

function label({ version, commit, hash = "" }: Partial<Release>): string {
  return `${version ? "" : "version "}${versionId(version, hash)}${commit ? ` (commit ${commit.slice(0, 7)})` : ""}`;
}

/** Describes what changed in a version and what it would run. The text is empty if there is neither. */
export function reviewText(outcome: Outcome): string {
  const { name, status, from, commits = [], files = [], diff = "", runs = [], newlyRuns = [] } = outcome;
  if (!from && (runs.length === 0 || (status === "unchanged" && outcome.trusted))) return "";
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [`  ${title}:`, ...lines.map((line) => `    ${line}`)] : [];
  return [
    plainLine(`${name}: ${from ? `${label(from)} → ` : ""}${label(outcome)}`),
    ...section("Commits", commits),
    ...section(
      "Files",
      files.map(({ path, change }) => `${change} ${path}`),
    ),
    ...section("Diff", diff.split("\n").slice(0, -1)),
    ...section(
      outcome.trusted ? "What it runs, as trusted" : "What it would run, once trusted",
      runs.map((line) => plainLine(`${newlyRuns.includes(line) ? "NEW " : ""}${line}`)),
    ),
  ].join("\n");
}

function partOf({ plugin }: Outcome): string {
  return plugin ? ` (${plugin.kind ?? "skill"} of ${plugin.name})` : "";
}

export function outcomeLine(outcome: Outcome): string {
  const { name, status, source, commit, percent, trusted } = outcome;
  const version = label(outcome);
  const taken = commit ? "" : ", with its files as they are now";
  const line = {
    installed: `Installed ${name}${partOf(outcome)} at ${version} from ${source}${taken}.`,
    updated: `Updated ${name} to ${version}${taken}.`,
    unchanged: `${name} is up to date, at ${version}.`,
    "rolling out": `Rolling out ${name} at ${version} to ${percent}% of threads.`,
    promoted: `Promoted ${name} to ${version}: every thread uses it.`,
    "rolled back": `Rolled ${name} back to ${version}.`,
    removed: `Removed ${name}.`,
  }[status as string];
  return plainLine(
    trusted === false ? `${line} It is untrusted, so its code will not run until: skillgate trust ${name}` : `${line}`,
  );
}

const NAMES_SHOWN = 5;

/** One line for each thing that is not supported, since hundreds of skills may share it. */
export function unsupportedLines(skills: { name: string; unsupported?: string[] }[]): string[] {
  const namesByMessage = new Map<string, string[]>();
  for (const { name, unsupported = [] } of skills)
    for (const message of unsupported) namesByMessage.set(message, [...(namesByMessage.get(message) ?? []), name]);
  return [...namesByMessage].map(([message, names]) => {
    const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
    return `${names.slice(0, NAMES_SHOWN).join(", ")}${more}: ${message}`;
  });
}
