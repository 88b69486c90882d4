import { crc32, deflateRawSync } from "node:zlib";

/**
 * Writes a zip file whose names are taken as given, bytes included, which zip libraries refuse to do. An entry is
 * `[name, content, { mode, size, flags }]`, where `size` is what the entry claims to unpack to.
 */
export function zipOf(entries) {
  const u16 = (value) => Buffer.of(value & 255, (value >> 8) & 255);
  const u32 = (value) => Buffer.concat([u16(value), u16(value >>> 16)]);
  const [stored, directory] = [[], []];
  let offset = 0;
  for (const [written, text, { mode = 0o100644, size, flags = 0 } = {}] of entries) {
    const [name, content] = [Buffer.from(written), Buffer.from(text)];
    const packed = deflateRawSync(content);
    const sizes = [u32(crc32(content)), u32(packed.length), u32(size ?? content.length), u16(name.length), u16(0)];
    const header = Buffer.concat([u16(20), u16(flags), u16(8), u32(0), ...sizes]);
    const local = Buffer.concat([u32(0x04034b50), header, name, packed]);
    directory.push(u32(0x02014b50), u16(0x031e), header, Buffer.alloc(6), u32(mode << 16), u32(offset), name);
    stored.push(local);
    offset += local.length;
  }
  const [listing, count] = [Buffer.concat(directory), u16(entries.length)];
  return Buffer.concat([
    ...stored,
    listing,
    u32(0x06054b50),
    u32(0),
    count,
    count,
    u32(listing.length),
    u32(offset),
    u16(0),
  ]);
}
