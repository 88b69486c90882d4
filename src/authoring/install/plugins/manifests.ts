// This folder reads Claude Code plugins. `manifests.ts` finds them and their parts, `convert.ts` makes a skill of each
// command and agent, `shared-files.ts` picks the plugin's files that come along, and `members.ts` handles names.

import { posix } from "node:path";
import { z } from "zod";
import { skillKey } from "../../../catalog/names.js";
import { parseJsonWithComments, parseServers } from "../../../catalog/parse/parse-servers.js";
import { MAX_SKILL_BYTES } from "../../../catalog/parse/parse-skill.js";
import { UNSUPPORTED_PLUGIN_PARTS } from "../../../catalog/plugins.js";
import { describeIssues } from "../../../config/settings.js";
import { messageOf, SkillgateError } from "../../../util/errors.js";
import { isRecord } from "../../../util/json.js";
import { decodeText } from "../../../util/text.js";
import { publicLocation } from "../source.js";
import { folderOf, type SourceFiles } from "../source-files.js";

const pathsSchema = z.union([z.string().transform((path) => [path]), z.array(z.string())], "must be paths");
const manifestSchema = z.looseObject({
  name: z.string().trim().optional(),
  description: z.string().optional(),
  version: z.coerce.string().optional(),
  skills: pathsSchema.optional(),
  commands: pathsSchema.optional(),
  agents: pathsSchema.optional(),
});
const remoteSchema = z.object({
  repo: z.string().optional(),
  url: z.string().optional(),
  ref: z.string().optional(),
  sha: z.string().optional(),
});
const listingSchema = manifestSchema.extend({
  name: z.string().trim().min(1),
  source: z.union([z.string(), remoteSchema]),
});
const marketplaceSchema = z.object({
  metadata: z.object({ pluginRoot: z.string().optional() }).optional(),
  plugins: z.array(z.unknown()),
});
type Manifest = z.infer<typeof manifestSchema>;

export interface Plugin {
  name: string;
  description?: string;
  version?: string;
  /** Its folder in the source, or "" for the top. */
  root: string;
  /** The files and folders in the source that hold each kind of part. */
  places: Record<"skills" | "commands" | "agents", string[]>;
  /** Its MCP servers, as the text of one mcp.json. */
  servers?: string;
  /** What it has that has no effect here, in sentences. */
  unsupported: string[];
}

/** The plugins that a source's marketplaces list, and those that only have a manifest of their own. */
export class PluginManifests {
  readonly plugins: Plugin[] = [];
  /** For each listed plugin that the source does not hold, a sentence that says how to get it. */
  readonly elsewhere = new Map<string, string>();
  readonly warnings: string[] = [];
  readonly #contents: Map<string, Buffer>;

  constructor(
    private readonly files: SourceFiles,
    sourceName: string,
  ) {
    const manifests = files
      .under("")
      .filter(({ path }) => /(^|\/)\.(claude-plugin\/(plugin|marketplace)|codex-plugin\/plugin)\.json$/.test(path))
      .sort((a, b) => a.path.length - b.path.length || (a.path < b.path ? -1 : 1));
    const readable = manifests.filter(({ kind, size }) => kind === "file" && size <= MAX_SKILL_BYTES);
    this.#contents = new Map(files.read(readable).map(({ path, content }) => [path, content]));
    for (const { path } of manifests.filter(({ path }) => path.endsWith("marketplace.json")))
      this.#reporting(path, () => this.#readMarketplace(path));
    for (const { path } of manifests.filter(({ path }) => path.endsWith("plugin.json"))) {
      const root = folderOf(folderOf(path));
      if (!this.plugins.some((plugin) => plugin.root === root)) this.#add(root, {}, posix.basename(root) || sourceName);
    }
  }

  #readMarketplace(path: string): void {
    const { plugins, metadata } = checked(marketplaceSchema, this.#json(path));
    const top = folderOf(folderOf(path));
    for (const [at, entry] of plugins.entries()) {
      this.#reporting(`${path}, plugin ${at + 1}`, () => {
        const { source, ...listing } = checked(listingSchema, entry);
        if (typeof source !== "string") {
          this.elsewhere.set(skillKey(listing.name), howToGet(listing.name, source));
          return;
        }
        const root = this.#resolve(top, `${metadata?.pluginRoot ?? "."}/${source}`) ?? this.#resolve(top, source);
        if (root === undefined) throw new SkillgateError(`The source has no folder ${source}.`);
        this.#add(root, listing, listing.name);
      });
    }
  }

  #add(root: string, listing: Manifest, folderName: string): void {
    // Codex lays its plugins out in the same way.
    const forClaude = posix.join(root, ".claude-plugin/plugin.json");
    const path = this.files.file(forClaude) ? forClaude : posix.join(root, ".codex-plugin/plugin.json");
    const own = (this.files.file(path) && this.#reporting(path, () => checked(manifestSchema, this.#json(path)))) ?? {};
    const manifest = { ...own, ...listing };
    const name = skillKey(manifest.name || folderName);
    if (this.plugins.some((other) => other.name === name && other.root === root)) return;
    const unsupported = Object.entries(UNSUPPORTED_PLUGIN_PARTS)
      .filter(([field, part]) => manifest[field] || (part.path && this.#resolve(root, part.path)))
      .map(([, { effect }]) => effect);
    const placesOf = (kind: keyof Plugin["places"]): string[] => {
      const listed = [...(listing[kind] ?? []), ...(own[kind] ?? [])].flatMap((written) => {
        const place = this.#resolve(root, written);
        if (place === undefined) unsupported.push(`It lists ${written}, which the source does not have.`);
        return place ?? [];
      });
      // A marketplace may cut several plugins from one folder, so its list is all that a plugin has.
      return listing[kind] ? listed : [this.#resolve(root, kind) ?? [], listed].flat();
    };
    const places = { skills: placesOf("skills"), commands: placesOf("commands"), agents: placesOf("agents") };
    const { description, version } = manifest;
    const plugin: Plugin = { name, description, version, root, places, unsupported };
    try {
      plugin.servers = this.#servers(root, [own.mcpServers, listing.mcpServers].flat());
    } catch (error) {
      unsupported.push(`Its MCP servers are left out. ${messageOf(error)}`);
    }
    this.plugins.push(plugin);
  }

  /** Joins .mcp.json with what the manifests declare, which is either servers or the paths of more such files. */
  #servers(root: string, declared: unknown[]): string | undefined {
    const parts = [this.#resolve(root, ".mcp.json") && ".mcp.json", ...declared].filter(Boolean).map((part) => {
      if (typeof part === "string" && /\.(mcpb|dxt)$/.test(part)) throw new SkillgateError(`${part} is a bundle.`);
      const json = typeof part === "string" ? this.#json(this.#resolve(root, part) ?? part) : part;
      if (!isRecord(json)) throw new SkillgateError('"mcpServers" must be a path, or the servers by name.');
      parseServers(JSON.stringify(json));
      return json.mcpServers ?? json;
    });
    const text = `${JSON.stringify({ mcpServers: Object.assign({}, ...parts) }, null, 2)}\n`;
    return Object.keys(parseServers(text).servers).length > 0 ? text : undefined;
  }

  #resolve(folder: string, written: string): string | undefined {
    const relative = written.replaceAll("\\", "/").replace(/^\$\{CLAUDE_PLUGIN_ROOT\}/, ".");
    return posix.isAbsolute(relative) ? undefined : this.files.realPath(`${folder}/${relative}`);
  }

  #json(path: string): Record<string, unknown> {
    const entry = this.files.file(path);
    if (!entry || entry.size > MAX_SKILL_BYTES) throw new SkillgateError(`${path} is missing, or over 1 MiB.`);
    return parseJsonWithComments(decodeText(this.#contents.get(path) ?? this.files.contentOf(entry)));
  }

  #reporting<Value>(what: string, read: () => Value): Value | undefined {
    try {
      return read();
    } catch (error) {
      this.warnings.push(`${what} is ignored. ${messageOf(error)}`);
      return undefined;
    }
  }
}

function checked<Value>(schema: z.ZodType<Value>, json: unknown): Value {
  const withoutNulls = isRecord(json) && Object.fromEntries(Object.entries(json).filter(([, value]) => value !== null));
  const parsed = schema.safeParse(withoutNulls || json);
  if (parsed.error) throw new SkillgateError(describeIssues(parsed.error));
  return parsed.data;
}

/** Only the address that the person gave is fetched, never one that a marketplace names. */
function howToGet(name: string, { repo, url = repo, ref, sha = ref }: z.infer<typeof remoteSchema>): string {
  if (!url) return `The plugin ${name} is not in a git repository. Download it, and add its folder.`;
  const command = `skillgate add ${publicLocation(url)}${sha ? ` --ref ${sha}` : ""} --skill ${name}`;
  return `The plugin ${name} is in another repository. To install it: ${command}`;
}
