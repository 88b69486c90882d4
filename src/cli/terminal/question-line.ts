import type { ApprovalRequest } from "../../adapters/graph/approvals.js";
import { plainLine } from "./plain.js";

export function isYes(answer: string | undefined): boolean {
  return /^(y|yes|ok|approved?|continue|是|好|同意|继续)$/i.test(answer?.trim() ?? "");
}

/** The arguments are shown whole, with invisible characters escaped: a person must see all that they approve. */
export function describeQuestion({ name, args, description }: ApprovalRequest["actionRequests"][number]): string {
  const escapeCharacter = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return `? ${plainLine(description)}\n  ${plainLine(name)} ${JSON.stringify(args).replace(/[\p{Cc}\p{Cf}]/gu, escapeCharacter)}`;
}

export function describeFiles(files: string[]): string[] {
  return files.map((file) => `File: ${plainLine(file)}`);
}
