import type { Client, RequestOptions } from "@modelcontextprotocol/client";
import { z } from "zod";
import { SkillgateError } from "../util/errors.js";
import type { JsonSchema } from "../util/json-schema.js";

const MAX_PAGES = 1000;
const pageSchema = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });
const toolSchema = z.object({
  name: z.string().min(1),
  description: z.string().catch(""),
  inputSchema: z.record(z.string(), z.unknown()).catch({}),
  annotations: z.object({ readOnlyHint: z.boolean() }).catch({ readOnlyHint: false }),
  _meta: z
    .object({
      /** In MCP Apps, a tool that does not list "model" is only for the app's own buttons. */
      ui: z
        .object({ visibility: z.array(z.string()) })
        .optional()
        .catch(undefined),
      "anthropic/requiresUserInteraction": z.boolean().optional().catch(undefined),
    })
    .catch({}),
});

export interface ListedTool {
  name: string;
  description: string;
  parameters: JsonSchema;
  readOnly: boolean;
  needsApproval?: boolean;
  serverInstructions?: string;
}

/** Every page, read tool by tool: the client's own `listTools` refuses the whole list for one bad schema. */
export async function listTools(client: Client, options: RequestOptions): Promise<ListedTool[]> {
  if (!client.getServerCapabilities()?.tools) return [];
  const tools = new Map<string, ListedTool>();
  const serverInstructions = client.getInstructions()?.trim() || undefined;
  let cursor: string | undefined;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = await client.request({ method: "tools/list", params: cursor ? { cursor } : {} }, pageSchema, options);
    for (const { data } of page.tools.map((tool) => toolSchema.safeParse(tool))) {
      if (!data) continue;
      const { name, description, inputSchema, annotations, _meta } = data;
      if (_meta.ui && !_meta.ui.visibility.includes("model")) continue;
      const needsApproval = _meta["anthropic/requiresUserInteraction"];
      const parameters = { ...inputSchema, type: "object" };
      tools.set(name, {
        name,
        description,
        parameters,
        readOnly: annotations.readOnlyHint,
        needsApproval,
        serverInstructions,
      });
    }
    if (!page.nextCursor || page.nextCursor === cursor) return [...tools.values()];
    cursor = page.nextCursor;
  }
  throw new SkillgateError(`its list of tools has more than ${MAX_PAGES} pages`);
}
