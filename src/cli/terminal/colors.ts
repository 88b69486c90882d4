import picocolors from "picocolors";

/** Colours for one stream. picocolors' own default would colour pipes on Windows and in CI. */
export function colorsFor(stream: NodeJS.WriteStream): ReturnType<typeof picocolors.createColors> {
  return picocolors.createColors(Boolean(stream.isTTY) && stream.hasColors());
}
