import { existsSync, readdirSync, realpathSync } from "node:fs";
import { join, posix } from "node:path";
import type { PackageFolder } from "../sandbox/command.js";
import type { Home } from "./home.js";

const INSTALLS = /\b(?:npm|pnpm|yarn|bun)\b[^;&|\n]*\s(?:install|i|ci|add)(?![\w./-])/;

/**
 * The folders of a skill that have a package.json and get their node_modules from its home. An empty one is given only
 * to a command that installs, because it would stop Bun from fetching packages by itself.
 */
export function packageFoldersOf(
  skill: { folder: string; files: readonly string[] },
  home: Home,
  commandText = "",
): PackageFolder[] {
  const isInstalling = INSTALLS.test(commandText);
  return skill.files.flatMap((file) => {
    if (posix.basename(file) !== "package.json") return [];
    const place = posix.dirname(file);
    const path = join(realpathSync(skill.folder), place);
    if (existsSync(join(path, "node_modules"))) return [];
    if (!isInstalling && !home.find()) return [];
    const modules = home.packagesFor(place);
    return isInstalling || readdirSync(modules).length > 0 ? [{ path, modules, isInstalling }] : [];
  });
}
