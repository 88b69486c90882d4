import { isUtf8 } from "node:buffer";

/** The text of a file in any common encoding. */
export interface TextFile {
  bytes: Buffer;
  /** It has no byte order mark. */
  text: string;
  encoding: string;
  /** Gives a new text the file's encoding and byte order mark, or nothing if the encoding lacks one of its characters. */
  encode(text: string): Buffer | undefined;
}

const BOM = "\uFEFF";
const SAMPLE_BYTES = 65_536;
const BOM_ENCODINGS = { fffe0000: "UTF-32LE", "0000feff": "UTF-32BE", fffe: "UTF-16LE", feff: "UTF-16BE" };
const MIN_CONFIDENCE = 60;
// biome-ignore lint/suspicious/noControlCharactersInRegex: These are the characters that text does not have.
const controlCharacter = /[\0-\x06\x0e-\x19\x1c-\x1f]/;

/**
 * Decodes a file, or gives nothing if it is not text. An encoding counts only if it gives every byte back, so that an
 * edit cannot damage the rest of a file even when the guess is wrong.
 */
export async function decodeFile(bytes: Buffer): Promise<TextFile | undefined> {
  const textFile = (encoding: string, whole: string, encode: TextFile["encode"]): TextFile => {
    const bom = whole.startsWith(BOM) ? BOM : "";
    return { bytes, encoding, text: whole.slice(bom.length), encode: (text) => encode(bom + text) };
  };
  if (isUtf8(bytes) && !bytes.includes(0)) return textFile("UTF-8", bytes.toString(), (text) => Buffer.from(text));

  const { default: iconv } = await import("iconv-lite");
  for (const encoding of await likelyEncodings(bytes)) {
    if (!iconv.encodingExists(encoding)) continue;
    const decode = (some: Buffer): string => iconv.decode(some, encoding, { stripBOM: false });
    const whole = decode(bytes);
    if (controlCharacter.test(whole) || !iconv.encode(whole, encoding).equals(bytes)) continue;
    return textFile(encoding, whole, (text) => {
      const encoded = iconv.encode(text, encoding);
      return decode(encoded) === text ? encoded : undefined;
    });
  }
  return undefined;
}

async function likelyEncodings(bytes: Buffer): Promise<string[]> {
  const start = bytes.toString("hex", 0, 4);
  const marked = Object.entries(BOM_ENCODINGS).find(([bom]) => start.startsWith(bom));
  if (marked) return [marked[1]];
  // Without a mark, UTF-16 is known by its line breaks.
  if (bytes.includes(0)) {
    const littleEndian = bytes.toString("utf16le", 0, SAMPLE_BYTES);
    if (littleEndian.includes("\n")) return ["UTF-16LE"];
    return littleEndian.includes("\u0A00") ? ["UTF-16BE"] : [];
  }

  const { analyse } = await import("chardet");
  const first = bytes.findIndex((byte) => byte > 0x7f);
  const sample = bytes.subarray(Math.max(0, first - 100), first + SAMPLE_BYTES);
  const guesses = analyse(sample).filter(({ name }) => !/^(UTF|ASCII|ISO-2022)/.test(name));
  const multibyte = guesses.filter(
    ({ name, confidence }) => confidence >= MIN_CONFIDENCE && /^(GB|Big5|EUC|Shift)/.test(name),
  );
  const singleByte = guesses.find(({ name }) => /^(ISO|windows|KOI)/.test(name))?.name;
  return [
    ...multibyte.flatMap(({ name }) => (name === "GB18030" ? ["GBK", name] : [name])),
    ...(looksChinese(sample) ? ["GBK", "GB18030"] : []),
    ...(singleByte ? [singleByte] : []),
    "ISO-8859-1",
  ];
}

/**
 * The detector needs more than a few Chinese words among ASCII. Common characters are pairs of high bytes in GBK, while
 * Western accents stand alone.
 */
function looksChinese(sample: Buffer): boolean {
  const text = sample.toString("latin1");
  const paired = (text.match(/[\xa1-\xf7][\xa1-\xfe]/g)?.length ?? 0) * 2;
  return paired >= 0.8 * (text.match(/[\x80-\xff]/g)?.length ?? 0);
}
