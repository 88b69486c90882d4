import { readFile, stat } from "node:fs/promises";
import { type BaseMessage, HumanMessage } from "@langchain/core/messages";
import { readablePath } from "../tools/file-paths.js";
import { copyMessage } from "../util/copy-message.js";
import { imageTypeOf, MAX_IMAGE_MEGABYTES } from "../util/image-type.js";
import type { Workspace } from "../workspace/workspace.js";
import { splitFileNames } from "./attached-files.js";
import { metadataOf, withAppendedText } from "./message-metadata.js";
import type { Step } from "./request.js";

const MAX_IMAGES = 8;
/** As base64 this is 20 MB, which is the smallest limit on a request among the large providers. */
const MAX_TOTAL_BYTES = 15e6;
const IMAGE_NAME = /\.(png|jpe?g|gif|webp)$/i;

type Block = { type: "text"; text: string } | { type: "image_url"; image_url: { url: string } };

/**
 * Shows the images of the current turn: attached ones in the user's message, and those from tools in a message after
 * the results, as providers take none inside a result. Where there are too many, the newest are shown. Threads store
 * only the paths.
 */
export async function withImages(messages: BaseMessage[], step: Step, takesImages: boolean): Promise<BaseMessage[]> {
  const start = messages.findLastIndex(({ type }) => type === "human");
  const places = imagePlaces(messages, start, step);
  if (places.length === 0) return messages;
  const { workspace, options } = step.thread;
  const room = { images: MAX_IMAGES, bytes: MAX_TOTAL_BYTES };
  const shown = [...messages];
  for (const { index, paths } of places.toReversed()) {
    const message = messages[index] as BaseMessage;
    if (!takesImages) {
      shown[index] = withAppendedText(message, `[You cannot see images, so ${paths.join(", ")} is not shown.]`);
      continue;
    }
    const blocks: Block[] = [];
    for (const path of paths)
      blocks.push(...(await workspace.exclusive(() => blocksOf(path, workspace, room), options.signal)));
    if (index > start) shown.splice(index + 1, 0, new HumanMessage({ content: blocks }));
    else {
      const own = typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
      shown[index] = copyMessage(message, { content: [...own, ...blocks] });
    }
  }
  return shown;
}

/** The messages that images come with: the user's, and the last result of each step. */
function imagePlaces(messages: BaseMessage[], start: number, step: Step): { index: number; paths: string[] }[] {
  // The stored message is read, because the request's may have instructions after its list of files.
  const { files = "" } = splitFileNames(step.messages.findLast(({ type }) => type === "human")?.text ?? "");
  const places =
    start < 0 ? [] : [{ index: start, paths: files.split(/(?<=\.\w+|\/), /).filter((name) => IMAGE_NAME.test(name)) }];
  let paths: string[] = [];
  for (const [index, message] of messages.entries()) {
    if (index <= start || message.type !== "tool") continue;
    paths.push(...(metadataOf(message).images ?? []));
    if (messages[index + 1]?.type === "tool") continue;
    places.push({ index, paths });
    paths = [];
  }
  return places.filter((place) => place.paths.length > 0);
}

/** An image with its name, or why it is not shown. What it takes is subtracted from `room`. */
async function blocksOf(path: string, workspace: Workspace, room: { images: number; bytes: number }): Promise<Block[]> {
  const leftOut = (reason: string): Block[] => [{ type: "text", text: `[The image ${path} is not shown: ${reason}.]` }];
  let bytes: Buffer;
  try {
    const file = readablePath(path, { skills: [], workspace });
    const { size } = await stat(file);
    if (size > MAX_IMAGE_MEGABYTES * 2 ** 20) return leftOut(`it is larger than ${MAX_IMAGE_MEGABYTES} MB`);
    if (room.images === 0 || size > room.bytes) return leftOut("there are too many. Read it again if you need it");
    bytes = await readFile(file);
  } catch {
    return leftOut("it cannot be read");
  }
  const type = await imageTypeOf(bytes);
  if (!type) return leftOut("it is not a PNG, JPEG, GIF or WebP image");
  room.images--;
  room.bytes -= bytes.length;
  return [
    { type: "text", text: `[The image ${path}]` },
    { type: "image_url", image_url: { url: `data:${type};base64,${bytes.toString("base64")}` } },
  ];
}
