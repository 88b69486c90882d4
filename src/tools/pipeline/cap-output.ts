import { fingerprintOf } from "../../util/fingerprint.js";
import type { CallScope, ToolResult } from "../tool.js";

/** This is more than a page of read_file, so that reading the rest is not capped in turn. */
const MAX_RESULT_LENGTH = 20_000;

/** The end is kept too, because tracebacks and totals come last. */
const KEPT_END_LENGTH = 2000;

const stem = (content: string): string => fingerprintOf(content).slice(0, 12);

/** Saves binary parts in the workspace, and leaves a line about each. */
export async function saveAttachments({ attachments, ...result }: ToolResult, scope: CallScope): Promise<ToolResult> {
  if (!attachments?.length) return result;
  const { default: mime } = await import("mime/lite");
  const lines = [result.text];
  const images: string[] = [];
  for (const { mimeType, data } of attachments) {
    const path = scope.workspace.ownPath(`${stem(data)}.${mime.getExtension(mimeType) ?? "bin"}`);
    const bytes = Buffer.from(data, "base64");
    await scope.workspace.write(path, bytes);
    lines.push(`[${mimeType}, ${bytes.length} bytes, saved in the workspace as ${path}]`);
    if (/^image\/(png|jpeg|gif|webp)$/.test(mimeType)) images.push(path);
  }
  return { ...result, text: lines.filter(Boolean).join("\n"), ...(images.length > 0 && { images }) };
}

/** Cuts a result that is too long for the model, and saves the whole of it in the workspace. */
export async function capOutput(result: ToolResult, { workspace }: CallScope): Promise<ToolResult> {
  const { text } = result;
  if (text.length <= MAX_RESULT_LENGTH) return result;
  const path = workspace.ownPath(`${stem(text)}.txt`);
  await workspace.write(path, text.replaceAll("\0", "\uFFFD"));
  const kept = text.slice(0, MAX_RESULT_LENGTH / 2).replace(/[\uD800-\uDBFF]$/, "");
  const end = text.slice(-KEPT_END_LENGTH).replace(/^[\uDC00-\uDFFF]/, "");
  const notice = `[Capped at ${kept.length} of ${text.length} characters; the last ${end.length} follow. Read the rest with read_file: path "${path}", offset ${kept.length}]`;
  return { ...result, text: `${kept}\n${notice}\n${end}` };
}
