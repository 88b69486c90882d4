import type { MessageContent } from "@langchain/core/messages";
import type { ElicitRequestParams, ElicitResult, Progress } from "@modelcontextprotocol/client";
import { SkillgateError } from "../util/errors.js";

export type Elicit = (request: ElicitRequestParams) => Promise<ElicitResult>;

/** The caller of a tool, who also answers any question that the server asks during the call. */
export interface Requester {
  thread: string;
  signal: AbortSignal;
  elicit: Elicit;
  onProgress(progress: Progress): void;
  /** Whether running the call twice does no harm. */
  isRepeatable: boolean;
}

export type Block = Exclude<MessageContent, string>[number];

/** A tool's result as LangChain content. It has not been redacted yet. */
export interface CallResult {
  content: Block[];
  /** The texts that the server marked for the user alone. They are not in `content`. */
  forUser: string[];
  /** Absent if the text repeats it. */
  structuredContent?: unknown;
  isError: boolean;
}

/** The connection broke during a request. */
export class ConnectionLost extends SkillgateError {
  constructor(
    message: string,
    readonly mayHaveRun: boolean,
  ) {
    super(message);
  }
}
