import { isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import { SkillgateError } from "./errors.js";

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Decodes UTF-8 and drops a BOM. Any other encoding is an error that names it, so text is never garbled. */
export function decodeText(bytes: Uint8Array): string {
  // UTF-16 with no BOM can be valid UTF-8, but it is full of zero bytes, which text never has.
  if (isUtf8(bytes) && !bytes.includes(0)) return utf8.decode(bytes);
  throw new SkillgateError(`The file is not UTF-8 text: it looks like ${likelyEncoding(bytes)}. Save it as UTF-8.`);
}

function likelyEncoding(bytes: Uint8Array): string {
  // The detector is loaded only here, so that start-up does not pay for its tables.
  const { detect } = createRequire(import.meta.url)("chardet") as typeof import("chardet");
  const guess = detect(bytes.subarray(0, 65_536));
  if (guess && /^UTF-(16|32)/.test(guess)) return guess;
  if (bytes.includes(0)) return "UTF-16 or binary data";
  if (guess === "GB18030") return "GB18030 (GBK)";
  // A few Chinese words among ASCII are too little to go on, and GBK is the likeliest cause on Windows.
  return `${guess && guess !== "UTF-8" ? guess : "ISO-8859-1"} or another legacy encoding, such as GBK`;
}
