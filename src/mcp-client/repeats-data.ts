import { isDeepStrictEqual } from "node:util";
import { isRecord, jsonOrText } from "../util/json.js";

/** Whether a result's texts already hold its `structuredContent`, as the protocol asks of a server. */
export function repeatsData(texts: string[], data: unknown): boolean {
  const whole = texts.join("\n");
  const compact = (text: string): string => text.replace(/\s/g, "");
  // The whole data may stand in a sentence or a code fence.
  if (typeof data === "object" && compact(whole).includes(compact(JSON.stringify(data)))) return true;
  const parsed = texts.map(jsonOrText);
  // The data had to be an object, so servers wrap a string or a list in one: FastMCP's is `{ result }`.
  const values = isRecord(data) ? Object.values(data) : [];
  const forms = values.length === 1 ? [data, ...values] : [data];
  const written = [whole, texts, parsed, ...texts, ...parsed];
  return forms.some((form) => written.some((text) => isDeepStrictEqual(form, text)));
}
