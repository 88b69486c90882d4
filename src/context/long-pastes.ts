import { existsSync } from "node:fs";
import type { BaseMessage } from "@langchain/core/messages";
import { copyMessage } from "../util/copy-message.js";
import { fingerprintOf } from "../util/fingerprint.js";
import { estimateTokens, headOf, tailOf } from "../util/tokens.js";
import type { Workspace } from "../workspace/workspace.js";
import { withFileNames } from "./attached-files.js";
import type { Step } from "./request.js";

/** A user's message that takes more of the window than this leaves too little room to work on it. */
const MAX_SHARE = 0.6;
const MAX_EXCERPT_TOKENS = 1000;
/** No message shorter than this is too long for any window, so the model need not be asked for its size. */
const MIN_CHARACTERS = 250;

function mayBeLong({ type, content }: BaseMessage): boolean {
  return type === "human" && (typeof content !== "string" || content.length >= MIN_CHARACTERS);
}

function isLong(message: BaseMessage, window: number): boolean {
  return mayBeLong(message) && estimateTokens(message.text) > window * MAX_SHARE;
}

function pathOf({ id = "", text }: BaseMessage, workspace: Workspace): string {
  return workspace.ownPath(`message-${fingerprintOf(id, String(text.length)).slice(0, 8)}.txt`);
}

/** Saves each message that is too long for the model as a file. It runs before tools are bound, so `read_file` is. */
export async function saveLongPastes({ thread, messages }: Step, windowOf: () => Promise<number>): Promise<void> {
  const { workspace } = thread;
  for (const message of messages.filter(mayBeLong)) {
    if (!isLong(message, await windowOf())) continue;
    const path = pathOf(message, workspace);
    if (existsSync(workspace.resolve(path))) continue;
    await workspace.write(path, message.text.replaceAll("\0", "\uFFFD"));
    thread.emit({
      type: "notice",
      message: `The message is too long for the model, which gets it as the file ${path}.`,
    });
  }
}

/** Shows only the start and the end of such a message, since that is where a question stands. */
export function withoutLongPastes(history: BaseMessage[], workspace: Workspace, window: number): BaseMessage[] {
  return history.map((message) => {
    if (!isLong(message, window)) return message;
    const { text, content } = message;
    const path = pathOf(message, workspace);
    const tokens = Math.min(MAX_EXCERPT_TOKENS, window / 10);
    const head = headOf(text, tokens);
    const gap = `[This message has ${text.length} characters, so its middle is left out. Read on with read_file: path "${path}", offset ${head.length}]`;
    const excerpt = withFileNames([head, gap, tailOf(text, tokens)].join("\n"), [path]);
    const others = typeof content === "string" ? [] : content.filter(({ type }) => type !== "text");
    return copyMessage(message, { content: others.length ? [{ type: "text", text: excerpt }, ...others] : excerpt });
  });
}
