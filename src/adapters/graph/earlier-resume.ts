import type { LangGraphRunnableConfig } from "@langchain/langgraph";

/**
 * When a checkpoint is resumed a second time, LangGraph's `interrupt` returns the first answer again and ignores the new
 * one, so a rejection would count as the earlier approval. No public API tells the two apart. This drops the earlier
 * answer from the task's private scratchpad, and tests/thread/calls-once.test.ts fails if LangGraph changes it.
 */
export function forgetEarlierResume({ configurable }: LangGraphRunnableConfig): void {
  const scratchpad: { resume: unknown[]; nullResume?: unknown } | undefined = configurable?.__pregel_scratchpad;
  if (!scratchpad) return;
  // A new answer is either `nullResume` or, when it names its interrupt, the last of `resume`.
  const kept = scratchpad.nullResume === undefined ? 1 : 0;
  scratchpad.resume.splice(0, scratchpad.resume.length - kept);
}
