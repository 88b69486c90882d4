import type { BaseChatModel } from "@langchain/core/language_models/chat_models";

export interface Request {
  thread: string;
  prompt: string;
  /** The full paths of the attached files. */
  files: string[];
  signal: AbortSignal;
}

export interface Contender {
  /** Resolves with the turn's final answer. */
  answer(request: Request): Promise<string>;
  /** The skills that the thread has loaded, where the contender keeps such a list. */
  loadedSkills?(thread: string): Promise<string[]>;
  close(): Promise<void>;
}

/** `folder` is empty, and the contender's own. */
export type OpenContender = (model: BaseChatModel, folder: string) => Promise<Contender>;
