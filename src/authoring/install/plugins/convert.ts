import { posix } from "node:path";
import type { Membership } from "../../../catalog/lock-file.js";
import { skillKey } from "../../../catalog/names.js";
import { readFrontMatter } from "../../../catalog/parse/front-matter.js";
import { MAX_SKILL_BYTES, parseSkill } from "../../../catalog/parse/parse-skill.js";
import type { Fields } from "../../../catalog/parse/yaml-document.js";
import { isRecord } from "../../../util/json.js";
import { decodeText } from "../../../util/text.js";
import type { SourceSkill } from "../fetched-source.js";
import { folderOf, isWithin, type SourceFiles } from "../source-files.js";
import type { Plugin } from "./manifests.js";

/** A part of a plugin that has no SKILL.md, so that one is written for it. */
export interface Converted {
  kind: NonNullable<Membership["kind"]>;
  /** The name that it gets unless that is taken. */
  shortName: string;
  fields: Fields;
  body: string;
}

/** Gives each plugin's skills, and makes more of its commands and agents. Two plugins may share one. */
export function pluginMembers(
  plugins: Plugin[],
  skills: SourceSkill[],
  files: SourceFiles,
): Map<Plugin, SourceSkill[]> {
  const skillFolders = new Set(skills.map(({ path }) => path));
  const parts = plugins.flatMap((plugin) =>
    (["command", "agent"] as const).flatMap((kind) =>
      plugin.places[`${kind}s`].flatMap((place) =>
        markdownIn(place, files)
          .filter(({ path }) => folderOf(path) === plugin.root || !skillFolders.has(folderOf(path)))
          .map((found) => ({ ...found, plugin, kind, entry: files.file(found.path) })),
      ),
    ),
  );
  const readable = parts.flatMap(({ entry }) => (entry && entry.size <= MAX_SKILL_BYTES ? [entry] : []));
  const contents = new Map(files.read(readable).map(({ path, content }) => [path, content]));
  const members = new Map(plugins.map((plugin) => [plugin, skillsOf(plugin, skills, files)]));
  const byPath = new Map<string, SourceSkill>();
  for (const { plugin, kind, path, stem, entry } of parts) {
    const siblings = members.get(plugin) ?? [];
    const skill = byPath.get(path) ?? convert(plugin, kind, path, stem, contents.get(entry?.path ?? ""), siblings);
    byPath.set(path, skill);
    if (!siblings.includes(skill)) siblings.push(skill);
  }
  for (const [plugin, own] of members) {
    if (own.length === 0 && plugin.servers) own.push(serversSkill(plugin));
    for (const skill of own) skill.plugin ??= plugin;
  }
  return members;
}

function skillsOf({ places, root }: Plugin, skills: SourceSkill[], files: SourceFiles): SourceSkill[] {
  const folders = [...places.skills, ...places.commands].flatMap((place) => {
    const links = files.under(place).filter(({ kind, path }) => kind === "link" && folderOf(path) === place);
    return [place.replace(/\/skill\.md$/i, ""), ...links.flatMap(({ path }) => files.realPath(path) ?? [])];
  });
  return skills.filter(
    ({ path, isNested }) => !isNested && (path === root || folders.some((folder) => isWithin(folder, path))),
  );
}

/** `stem` is the path from the place, without ".md". */
function markdownIn(place: string, files: SourceFiles): { path: string; stem: string }[] {
  const found = files.file(place)
    ? [{ path: place, stem: posix.basename(place) }]
    : files.under(place).map(({ path }) => ({ path, stem: posix.relative(`/${place}`, `/${path}`) }));
  return found
    .filter(({ stem }) => /\.md$/i.test(stem) && !/(^|\/)(readme|skill)\.md$/i.test(stem))
    .map(({ path, stem }) => ({ path, stem: stem.slice(0, -".md".length) }))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

function convert(
  plugin: Plugin,
  kind: "command" | "agent",
  path: string,
  stem: string,
  content: Buffer | undefined,
  siblings: SourceSkill[],
): SourceSkill {
  const { manifest, problems = [] } = content ? parseSkill(content, stem) : {};
  // Claude Code names a command by its file, and an agent by its front matter.
  const declared = skillKey((kind === "agent" && manifest?.name) || stem);
  const isTaken = siblings.some(({ name, converted }) => (converted?.shortName ?? name) === declared);
  const shortName = isTaken ? `${declared}-${kind}` : declared;
  const name = shortName.startsWith(`${plugin.name}-`) ? shortName : `${plugin.name}-${shortName}`;
  const skill = { name, path, plugin, entries: [], converted: { kind, shortName, fields: {}, body: "" } };
  if (!content || !manifest)
    return { ...skill, fault: `${path}: ${problems[0]?.message ?? "It leads out of the source, or is over 1 MiB."}` };

  const { fields: written = {}, body } = readFrontMatter(decodeText(content), () => {});
  const spellings = [...new Set([declared, skillKey(stem), skillKey(posix.basename(stem))])].join(" ");
  const { name: _name, ...fields } = kind === "agent" ? agentFields(written) : written;
  fields.description = manifest.description;
  fields.metadata = {
    ...(isRecord(written.metadata) && written.metadata),
    plugin: plugin.name,
    aliases: isTaken ? shortName : spellings,
    ...(kind === "agent" && { "subagent-types": spellings }),
  };
  // Authors write {baseDir} in commands and agents for the plugin's folder.
  const converted = { kind, shortName, fields, body: body.replaceAll("{baseDir}", () => `\${CLAUDE_PLUGIN_ROOT}`) };
  return { ...skill, converted, manifest: parseSkill(skillFileOf(name, converted), name).manifest };
}

/** An agent's list of tools limits it. Left as `allowed-tools`, it would approve those tools instead. */
function agentFields({ skills, ...written }: Fields): Fields {
  const fields = Object.entries(written).map(([key, value]) => [/^allowed.?tools$/i.test(key) ? "tools" : key, value]);
  return { ...Object.fromEntries(fields), context: "fork", ...(skills !== undefined && { dependencies: skills }) };
}

/** Servers are reached through skills, so a plugin that has nothing else gets one. */
function serversSkill({ name, root, description }: Plugin): SourceSkill {
  const fields = { description: description || `The tools of the ${name} plugin.`, metadata: { plugin: name } };
  const converted: Converted = { kind: "servers", shortName: name, fields, body: `Use the tools of ${name}.` };
  const { manifest } = parseSkill(skillFileOf(name, converted), name);
  return { name: `${name}-servers`, path: posix.join(root, ".mcp.json"), entries: [], converted, manifest };
}

/** Lock files pin the hash of this text, so a change to how it is written needs a new lock format. */
export function skillFileOf(name: string, { fields, body }: Converted): Buffer {
  const lines = Object.entries({ name, ...fields }).map(
    ([key, value]) => `${/^[\w-]+$/.test(key) ? key : JSON.stringify(key)}: ${JSON.stringify(value)}`,
  );
  return Buffer.from(`---\n${lines.join("\n")}\n---\n\n${body}\n`);
}
