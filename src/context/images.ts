import { existsSync, readFileSync, statSync } from "node:fs";
import { extname } from "node:path";
import { type BaseMessage, HumanMessage } from "@langchain/core/messages";
import type { Workspace } from "../workspace/workspace.js";
import { metadataOf } from "./message-metadata.js";

const MAX_IMAGES = 4;
const MAX_IMAGE_BYTES = 5 * 1024 * 1024;

/** Shows the newest step's images in a user message, as providers take none in a tool's result. */
export async function withImages(messages: BaseMessage[], workspace: Workspace): Promise<BaseMessage[]> {
  const results = messages.slice(messages.findLastIndex(({ type }) => type !== "tool") + 1);
  const paths = results.flatMap((message) => metadataOf(message).images ?? []).slice(0, MAX_IMAGES);
  if (paths.length === 0) return messages;
  const blocks = await workspace.exclusive(async () =>
    paths.flatMap((path) => {
      const file = workspace.resolve(path);
      if (!existsSync(file) || !statSync(file).isFile() || statSync(file).size > MAX_IMAGE_BYTES) return [];
      const url = `data:image/${extname(path).slice(1).replace("jpg", "jpeg")};base64,${readFileSync(file, "base64")}`;
      return [
        { type: "text", text: `[The tool's image ${path}]` },
        { type: "image_url", image_url: { url } },
      ];
    }),
  );
  return blocks.length ? [...messages, new HumanMessage({ content: blocks })] : messages;
}
