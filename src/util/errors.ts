// util/ holds small helpers that know nothing about skills, and that any folder may import. This file has the errors
// that are shown to a user without a stack trace.

/** A failure that a user or a model can act on. Its message is complete, so no stack trace is shown. */
export class SkillgateError extends Error {
  override name = "SkillgateError";
}

/** The command line or the settings are wrong. */
export class UsageError extends SkillgateError {
  override name = "UsageError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The error and everything that caused it, outermost first. */
export function causesOf(error: unknown): Error[] {
  const chain: Error[] = [];
  for (let link = error; link instanceof Error && !chain.includes(link); link = link.cause) chain.push(link);
  return chain;
}

/** A person must decide, and there is no way to ask them. */
export class ApprovalNeeded extends SkillgateError {
  override name = "ApprovalNeeded";
}
