import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import {
  type ContentBlock,
  type McpServer,
  type Resource,
  ResourceNotFoundError,
  ResourceTemplate,
} from "@modelcontextprotocol/server";
import mime from "mime/lite";
import type { Secrets } from "../../telemetry/secrets.js";
import type { ToolResult } from "../../tools/tool.js";
import { SkillgateError } from "../../util/errors.js";
import type { Workspace, WorkspaceSnapshot } from "../../workspace/workspace.js";
import { asText, MAX_BYTES } from "./resource-body.js";

const MAX_IMAGE_BYTES = 5 * 1024 * 1024;
const MAX_LINKS = 20;

function resourceOf(path: string): Resource & { mimeType: string } {
  const uri = `workspace:///${path.split("/").map(encodeURIComponent).join("/")}`;
  return { uri, name: path, mimeType: mime.getType(path) ?? "application/octet-stream" };
}

/** Gives nothing for a file above the limit. */
function read(workspace: Workspace, path: string, limit: number): Promise<Buffer | undefined> {
  return workspace.exclusive(async () => {
    const file = workspace.resolve(path);
    const stats = await stat(file);
    return stats.isFile() && stats.size <= limit ? readFile(file) : undefined;
  });
}

/** Offers the workspace's files as resources. */
export function offerWorkspace(server: McpServer, workspace: Workspace, secrets: Secrets): void {
  const list = (): { resources: Resource[] } => ({ resources: [...workspace.snapshot().keys()].map(resourceOf) });
  server.registerResource("workspace", new ResourceTemplate("workspace:///{+path}", { list }), {}, async ({ href }) => {
    const found = list().resources.find(({ uri }) => new URL(uri).href === href);
    if (!found) throw new ResourceNotFoundError(href);
    const bytes = await read(workspace, found.name, MAX_BYTES);
    if (!bytes) throw new SkillgateError(`${found.name} is larger than ${MAX_BYTES} bytes.`);
    const text = asText(bytes);
    // Redacted, as by read_file. Latin-1 keeps every other byte as it is.
    const body =
      text === undefined ? { blob: btoa(secrets.redact(bytes.toString("latin1"))) } : { text: secrets.redact(text) };
    return { contents: [{ uri: href, mimeType: found.mimeType, ...body }] };
  });
}

/** A call's images, and where to get the files that it made or changed. */
export async function fileBlocks(
  workspace: Workspace,
  before: WorkspaceSnapshot,
  { images = [] }: ToolResult,
  { isLocal, takesLinks }: { isLocal: boolean; takesLinks: boolean },
): Promise<ContentBlock[]> {
  const blocks: ContentBlock[] = [];
  for (const path of images) {
    const data = await read(workspace, path, MAX_IMAGE_BYTES / images.length);
    if (data) blocks.push({ type: "image", data: data.toString("base64"), mimeType: resourceOf(path).mimeType });
  }
  const all = workspace.changedSince(before);
  const changed = all.slice(0, MAX_LINKS).map(resourceOf);
  const places = changed.map(({ name, uri }) => (isLocal ? join(workspace.folder, name) : uri));
  if (all.length > MAX_LINKS) places.push(`and ${all.length - MAX_LINKS} more`);
  if (changed.length) blocks.push({ type: "text", text: `[Files made or changed: ${places.join(", ")}]` });
  if (takesLinks) for (const resource of changed) blocks.push({ type: "resource_link", ...resource });
  return blocks;
}
