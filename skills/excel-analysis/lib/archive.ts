/// <reference path="./saxen.d.ts" />
import { Parser } from "saxen";
import yauzl from "yauzl";
import { LimitError, limits, megabyte } from "./limits.ts";

export interface XmlHandlers {
  open?(tag: string, attributes: () => Record<string, string>, decode: (text: string) => string): void;
  text?(text: string): void;
  close?(tag: string): void;
}

export interface Archive {
  has(part: string): boolean;
  /** Streams one XML part. Tags come without their namespace prefix. */
  scan(part: string, handlers: XmlHandlers): Promise<void>;
}

const localName = (tag: string): string => tag.slice(tag.indexOf(":") + 1);

export async function openArchive(bytes: Buffer): Promise<Archive> {
  const zip = await yauzl.fromBufferPromise(bytes);
  if (zip.entryCount > limits.zipEntries) throw new LimitError(limits.zipEntries, "zip entries");
  const entries = new Map<string, yauzl.Entry>();
  for await (const entry of zip.eachEntry()) entries.set(entry.fileName.toLowerCase(), entry);
  let unpacked = 0;

  async function scan(part: string, { open, text, close }: XmlHandlers): Promise<void> {
    const entry = entries.get(part.toLowerCase());
    if (!entry) throw new Error(`it has no ${part}`);
    // yauzl fails a stream that outgrows its declared size, so that size can be trusted.
    unpacked += entry.uncompressedSize;
    if (unpacked > limits.unpackedBytes) throw new LimitError(limits.unpackedBytes / megabyte, "MB once unpacked");
    if (entry.uncompressedSize > Math.max(20 * megabyte, entry.compressedSize * limits.packingRatio)) {
      throw new LimitError(limits.packingRatio, "unpacked bytes for each packed one, as a zip bomb is");
    }
    let sinceTag = 0;
    const parser = new Parser();
    parser.on("openTag", (tag, attributes, decode) => {
      sinceTag = 0;
      open?.(localName(tag), attributes, decode);
    });
    parser.on("closeTag", (tag) => close?.(localName(tag)));
    parser.on("text", (value, decode) => text?.(decode(value)));
    parser.on("cdata", (value) => text?.(value));
    for await (const chunk of (await zip.openReadStreamPromise(entry)).setEncoding("utf8")) {
      sinceTag += chunk.length;
      if (sinceTag > limits.tokenLength) throw new LimitError(limits.tokenLength, "characters in a cell");
      parser.write(chunk);
    }
    parser.end();
  }
  return { has: (part: string): boolean => entries.has(part.toLowerCase()), scan };
}
