import { readFileSync, statSync } from "node:fs";
import { posix } from "node:path";
import type { Skill } from "../../catalog/skill.js";
import { scriptsOf } from "../../catalog/wants-shell.js";
import { termsOf } from "../../search/terms.js";
import type { ThreadSkills } from "../../thread/thread-skills.js";
import { modelPath, readablePath } from "../../tools/file-paths.js";
import { decodeText } from "../../util/text.js";

/** Files past this total are left to `read_file`. */
const MAX_BYTES = 1e6;
/** A word that is on more lines than this does not point to one. */
const MAX_MATCHES = 4;
const MAX_LINE_CHARACTERS = 400;

export interface Document {
  /** The path that the model knows. */
  path: string;
  text: string;
}

/** The skill's files, other than code, to which its instructions point by their name or their folder. */
export function documentsOf(skill: Skill): string[] {
  const { files, body, code } = skill;
  const scripts = scriptsOf(skill);
  const isNamed = (file: string): boolean =>
    body.includes(posix.basename(file)) || (file.includes("/") && body.includes(`${posix.dirname(file)}/`));
  return files.filter((file) => isNamed(file) && !scripts.includes(file) && !code.files.includes(file));
}

/** Reads those files under the same rules as `read_file`. */
export function readDocuments({ workspace, services }: ThreadSkills, skill: Skill): Document[] {
  let bytes = 0;
  return documentsOf(skill).flatMap((name) => {
    const path = modelPath(skill, name);
    try {
      const file = readablePath(path, { skills: [skill], workspace });
      bytes += statSync(file).size;
      return bytes > MAX_BYTES ? [] : [{ path, text: services.secrets.redact(decodeText(readFileSync(file))) }];
    } catch {
      // The file is not text, or may not be read. `read_file` tells the model why, if it asks.
      return [];
    }
  });
}

/** Finds the few lines that share a rare word with a request. In a long table, a small model reads the wrong row. */
export function lineFinder(documents: Document[]): (request: string) => string[] {
  const linesByTerm = new Map<string, { text: string; heading: string }[]>();
  for (const block of documents.flatMap(({ text }) => text.split(/\n\s*\n/))) {
    // A block's first line is a table's header or a heading, which says what the lines below it mean.
    const [heading = "", ...rest] = block.trim().split(/\r?\n/);
    for (const text of rest) {
      const line = { text, heading };
      for (const term of new Set(termsOf(text))) {
        const lines = linesByTerm.get(term) ?? [];
        linesByTerm.set(term, lines);
        lines.push(line);
      }
    }
  }
  return (request) => {
    const scores = new Map<{ text: string; heading: string }, number>();
    for (const lines of [...new Set(termsOf(request))].map((term) => linesByTerm.get(term) ?? [])) {
      if (lines.length <= MAX_MATCHES)
        for (const line of lines) scores.set(line, (scores.get(line) ?? 0) + 1 / lines.length);
    }
    const best = [...scores].sort(([, a], [, b]) => b - a).slice(0, MAX_MATCHES);
    return [...new Set(best.flatMap(([{ heading, text }]) => [heading, text]))].map((line) =>
      line.slice(0, MAX_LINE_CHARACTERS),
    );
  };
}
