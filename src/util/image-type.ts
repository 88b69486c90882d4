/** What every provider that takes images accepts. */
export const MAX_IMAGE_MEGABYTES = 5;
const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** The media type of an image that models take. It goes by content, since providers refuse a type that is wrong. */
export async function imageTypeOf(bytes: Uint8Array): Promise<string | undefined> {
  const { fileTypeFromBuffer } = await import("file-type");
  const type = await fileTypeFromBuffer(bytes).catch(() => undefined);
  return TYPES.find((mime) => mime === type?.mime);
}
