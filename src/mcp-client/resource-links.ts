import type { Client, ResourceLink } from "@modelcontextprotocol/client";
import { messageOf } from "../util/errors.js";
import type { Block } from "./call.js";

const MAX_LINKS_READ = 20;
const READ_MILLISECONDS = 10_000;
/** A longer text becomes a file, so that a list of links does not fill the model's window. */
const MAX_INLINE_CHARACTERS = 2000;

/**
 * Describes each link of a result, and reads it from the server that gave it. We never fetch a link's address
 * ourselves. The call has already succeeded, so a link that cannot be read is a remark and no failure.
 */
export async function readLinks(client: Client, links: ResourceLink[], signal: AbortSignal): Promise<Block[]> {
  const read = async ({ uri, name, title, description }: ResourceLink, index: number): Promise<Block[]> => {
    const label = `Link: ${title ?? name} <${uri}>${description ? ` ${description}` : ""}`;
    const labelled = (remark: string): Block[] => [{ type: "text", text: `${label}${remark}` }];
    if (!client.getServerCapabilities()?.resources) return labelled("");
    if (index >= MAX_LINKS_READ) return labelled(` (Not read: only the first ${MAX_LINKS_READ} links are.)`);
    try {
      const { contents } = await client.readResource({ uri }, { signal, timeout: READ_MILLISECONDS });
      return [...labelled(""), ...contents.map(toBlock)];
    } catch (error) {
      return labelled(` (The server could not read it: ${messageOf(error)})`);
    }
  };
  return (await Promise.all(links.map(read))).flat();
}

function toBlock(resource: { mimeType?: string } & ({ text: string } | { blob: string })): Block {
  const { mimeType } = resource;
  if ("blob" in resource)
    return { type: "file", mimeType: mimeType ?? "application/octet-stream", data: resource.blob };
  if (resource.text.length <= MAX_INLINE_CHARACTERS) return { type: "text", text: resource.text };
  return { type: "file", mimeType: mimeType ?? "text/plain", data: Buffer.from(resource.text).toString("base64") };
}
