import type { ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/client";
import { SkillgateError } from "../util/errors.js";

export type Elicit = (request: ElicitRequestParams) => Promise<ElicitResult>;

/** Who waits for a call, and answers what the server asks during it. */
export interface Requester {
  thread: string;
  signal: AbortSignal;
  elicit: Elicit;
  /** Whether running the call twice does no harm. */
  isRepeatable: boolean;
}

/** The connection broke under a request. */
export class ConnectionLost extends SkillgateError {
  constructor(
    message: string,
    readonly mayHaveRun: boolean,
  ) {
    super(message);
  }
}
