import { AIMessage, type BaseMessage, type ToolCall, ToolMessage } from "@langchain/core/messages";
import type { Skill } from "../../catalog/skill.js";
import { headOf } from "../../util/tokens.js";
import { splitFileNames } from "../attached-files.js";
import { metadataOf } from "../message-metadata.js";

const REQUEST_TOKENS = 300;
const TAIL_CHARACTERS = 300;

/** What has happened since the user's newest message. */
export interface Turn {
  /** That message, shortened if it is long. */
  request: string;
  /** The skill that was chosen for it. It is `null` for no skill, and undefined while the choice is still to be made. */
  chosen: string | null | undefined;
  /** The last earlier request that had a skill. Without it, "And in Shanghai?" says nothing. */
  previous?: { request: string; skill: string; isLatest: boolean };
  /** Files came with the message. */
  hasAttachments: boolean;
  calls: FinishedCall[];
}

export type FinishedCall = ToolCall & { result: ToolMessage };

/** Many tools report a failure as an ordinary result, such as `{"error": "Not found"}`. */
export function hasFailed({ result }: FinishedCall): boolean {
  return result.status === "error" || /^\W*error"?\s*:(?!\s*(null|false|0|""))/i.test(result.text);
}

/** `history` must be repaired, so that each call has a result. */
export function currentTurn(history: BaseMessage[], loaded: Skill[]): Turn {
  const start = history.findLastIndex(({ type }) => type === "human");
  const messages = history.slice(start + 1);
  const calls = messages.flatMap((message, index) =>
    ((AIMessage.isInstance(message) && message.tool_calls) || []).flatMap((call, place) => {
      const result = messages[index + 1 + place];
      return ToolMessage.isInstance(result) ? [{ ...call, result }] : [];
    }),
  );
  return {
    request: shortened(history[start]),
    chosen: messages.map((message) => metadataOf(message).chosen).find((name) => name !== undefined),
    previous: previousOf(history.slice(0, Math.max(0, start)), loaded),
    hasAttachments: splitFileNames(history[start]?.text ?? "").files !== undefined,
    calls,
  };
}

function previousOf(earlier: BaseMessage[], loaded: Skill[]): Turn["previous"] {
  const choices = earlier.flatMap((reply, index) => {
    const { chosen } = metadataOf(reply);
    return chosen === undefined ? [] : [{ skill: chosen, request: earlier[index - 1] }];
  });
  // A thread that another model began, or whose client wrote `loadedSkills`, has loaded skills but no choices.
  if (choices.length === 0) {
    choices.push({
      skill: loaded.findLast(({ always }) => !always)?.name ?? null,
      request: earlier.findLast(({ type }) => type === "human"),
    });
  }
  const last = choices.findLast(({ skill }) => loaded.some(({ name }) => name === skill));
  return last?.skill
    ? { skill: last.skill, request: shortened(last.request), isLatest: last === choices.at(-1) }
    : undefined;
}

/** What is asked stands before or after a long paste, seldom inside it. */
function shortened(message: BaseMessage | undefined): string {
  const text = message?.text ?? "";
  const head = headOf(text, REQUEST_TOKENS);
  return head.length + TAIL_CHARACTERS >= text.length ? text : `${head}\n…\n${text.slice(-TAIL_CHARACTERS)}`;
}
