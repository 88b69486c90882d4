import { PLUGIN_FOLDER, PLUGIN_SERVERS } from "../../../util/plugin-root.js";
import { type Entry, MEBIBYTE, type SkillFile, sizeOf, writtenFile } from "../files.js";
import { isWithin, type SourceFiles } from "../source-files.js";
import type { Plugin } from "./manifests.js";

const ROOT_VARIABLE = "CLAUDE_PLUGIN_ROOT";
const pathFromRoot = /CLAUDE_PLUGIN_ROOT(?::-[^}]*)?\}?"?\/([\p{L}\p{N}_.@/-]+)/gu;
const notShared = /^(\.|(skills|commands|agents|hooks|tests?|evals|docs|plugins)\/|(readme|changelog)[^/]*$)/i;
const MAX_UNNAMED_FILES = 500;
const MAX_UNNAMED_BYTES = 5 * MEBIBYTE;

/**
 * What a skill needs of its plugin: the servers, and the files behind `${CLAUDE_PLUGIN_ROOT}`. Each skill has its own
 * copy, so that its hash, its trust and a rollback cover all that it runs.
 */
export function sharedFiles(plugin: Plugin, own: SkillFile[], files: SourceFiles): (Entry | SkillFile)[] {
  const servers = plugin.servers ? [writtenFile(PLUGIN_SERVERS, Buffer.from(plugin.servers))] : [];
  const texts = [...own, ...servers].flatMap(({ content }) => (content.includes(ROOT_VARIABLE) ? [`${content}`] : []));
  if (texts.length === 0 && !plugin.servers?.includes('"command"')) return servers;

  // The whole folder of a named file comes along, since scripts import their neighbours.
  const named = texts
    .flatMap((text) => [...text.matchAll(pathFromRoot)])
    .map(([, path = ""]) => /^(?:\.\/)?((?:skills\/)?[^/]*?)\.*(\/|$)/.exec(path)?.[1] ?? "")
    .filter(Boolean);
  const places = [...new Set(named)];
  const all = files.copyOf(plugin.root, true).filter(({ path }) => path !== ".mcp.json");
  const isNamed = ({ path }: Entry): boolean => places.some((place) => isWithin(place, path));
  const unnamed = all.filter((entry) => !isNamed(entry) && !notShared.test(entry.path));
  const fits = unnamed.length <= MAX_UNNAMED_FILES && sizeOf(unnamed) <= MAX_UNNAMED_BYTES;
  const taken = [...all.filter(isNamed), ...(fits ? unnamed : [])];
  return [...servers, ...taken.map((entry) => ({ ...entry, path: `${PLUGIN_FOLDER}/${entry.path}` }))];
}
