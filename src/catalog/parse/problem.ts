import { SkillgateError } from "../../util/errors.js";
import type { Diagnostic } from "../skill.js";

/** A diagnostic whose file the caller knows. */
export type Problem = Omit<Diagnostic, "path">;

export type Warn = (message: string) => void;

/** Why a file cannot be read, and where. */
export class LineError extends SkillgateError {
  constructor(line: number, cause: string) {
    super(`line ${line}: ${cause}`);
  }
}

/** The line of a character, counting from 1. */
export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}
