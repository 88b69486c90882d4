import { posix } from "node:path";
import { pathsIn } from "../../../catalog/conventions/written-paths.js";
import { PLUGIN_FOLDER, PLUGIN_SERVERS } from "../../../util/plugin-root.js";
import { type Entry, MEBIBYTE, type SkillFile, sizeOf, writtenFile } from "../files.js";
import { isWithin, type SourceFiles } from "../source-files.js";
import type { Plugin } from "./manifests.js";

const mayNamePluginFile = /\.(md|json|sh|py|[cm]?[jt]s)$/i;
const notShared = /^(\.|(skills|commands|agents|hooks|tests?|evals|docs|plugins)\/|(readme|changelog)[^/]*$)/i;
const MAX_UNNAMED_FILES = 500;
const MAX_UNNAMED_BYTES = 5 * MEBIBYTE;

/**
 * What a skill needs of its plugin: the servers, and the files behind `${CLAUDE_PLUGIN_ROOT}` or `../../`.
 * Each skill has its own copy, so that its hash, its trust and a rollback cover all that it runs.
 * Lock files pin that hash, so a change to which files are picked needs a new lock format.
 */
export function sharedFiles(plugin: Plugin, path: string, own: SkillFile[], files: SourceFiles): (Entry | SkillFile)[] {
  const servers = plugin.servers ? [writtenFile(PLUGIN_SERVERS, Buffer.from(plugin.servers))] : [];
  const inPlugin = posix.relative(`/${plugin.root}`, `/${path}`);
  // Files that the skills share may also lie among them, in skills/.
  const isInSkill = (target: string): boolean => {
    const [folder] = /^skills\/[^/]*/.exec(target) ?? [];
    return !!folder && files.under(posix.join(plugin.root, folder)).some((entry) => /\/skill\.md$/i.test(entry.path));
  };
  // The whole folder of a named file comes along, since scripts import their neighbours.
  const places = [...own, ...servers]
    .filter((file) => mayNamePluginFile.test(file.path) && /PLUGIN_ROOT|\.\.\//.test(`${file.content}`))
    .flatMap((file) =>
      pathsIn(`${file.content}`).flatMap(({ root, rest }) => {
        if (root === "plugin") return [rest.slice(1)];
        const target = posix.join(inPlugin, posix.dirname(file.path), `..${rest}`);
        // A `../` to another skill is served by that skill, and many others are only samples of the user's own paths.
        const isShared = !target.startsWith(".") && !isInSkill(target) && !isWithin(inPlugin, target);
        return root === "parent" && isShared && files.file(posix.join(plugin.root, target)) ? [target] : [];
      }),
    )
    .map((named) => /^(skills\/)?[^/]*/.exec(named)?.[0] ?? "");
  if (places.length === 0 && !plugin.servers?.includes('"command"')) return servers;

  const all = files.copyOf(plugin.root, true).filter(({ path }) => path !== ".mcp.json");
  const isNamed = ({ path }: Entry): boolean => places.some((place) => place !== "" && isWithin(place, path));
  const unnamed = all.filter((entry) => !isNamed(entry) && !notShared.test(entry.path));
  const fits = unnamed.length <= MAX_UNNAMED_FILES && sizeOf(unnamed) <= MAX_UNNAMED_BYTES;
  const taken = [...all.filter(isNamed), ...(fits ? unnamed : [])];
  return [...servers, ...taken.map((entry) => ({ ...entry, path: `${PLUGIN_FOLDER}/${entry.path}` }))];
}
