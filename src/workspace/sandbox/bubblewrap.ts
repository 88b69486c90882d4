import { mkdtempSync, readFileSync, readlinkSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isInside } from "../../util/paths.js";
import type { Command, PackageFolder } from "./command.js";
import { entriesOf } from "./host-paths.js";
import type { HostView } from "./host-view.js";
import { COMMAND_TMP, clearWayTo } from "./lasting-tmp.js";
import { hiddenPaths, skillPlaces } from "./skill-folders.js";
import { scratchFile, standInFor } from "./stand-in.js";

// bubblewrap takes 9,000 arguments at most, and each mount costs time.
const MAX_MOUNTS_IN_FOLDER = 100;
/** The files that package managers rewrite when they install. */
const INSTALLER_FILES = /^(package(-lock)?\.json|npm-shrinkwrap\.json|bun\.lockb?|yarn\.lock|pnpm-lock\.yaml)$/;

/** Starts from an empty root, so what is not named here does not exist for the command. */
export function bubblewrapArguments(command: Command, view: HostView, scratch: string): string[] {
  const { workspace, network } = command;
  const places = skillPlaces(command);
  const skills = command.isUsersFolder ? places.map(({ place }) => place) : [join(workspace, "skills")];
  const covers = view.rules.filter(({ path, isOpen }) => !isOpen && statSync(path).isDirectory());
  const tmp = command.tmp ?? join(scratch, "tmp");
  const mounted = [...view.rules, ...(command.mounts ?? [])].map(({ path }) => path);
  clearWayTo([COMMAND_TMP, workspace, ...mounted, ...view.links.keys()], tmp);
  return [
    // As process 1, the shell takes every other process with it before bubblewrap reports its end.
    ["--unshare-all", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL"],
    // After `entry`, the network that is shared is the turn's own.
    network || command.entry ? ["--share-net"] : [],
    // Root needs no capability to write to /proc/sys.
    ["--proc", "/proc", "--remount-ro", "/proc"],
    // Temporary files go to disk: in a tmpfs they would be memory that no process answers for.
    ["--dev", "/dev", "--bind", join(scratch, "shm"), "/dev/shm", "--remount-ro", "/dev"],
    ["--bind", tmp, "/tmp", "--bind", join(scratch, "tmp"), COMMAND_TMP],
    ...view.rules.map(({ path, isOpen }) => (isOpen ? ["--ro-bind", path, path] : cover(path, path))),
    ...[...view.links].map(([path, target]) => ["--symlink", target, path]),
    ["--bind", workspace, workspace],
    ...(command.mounts ?? []).map(({ path, access, text }) => {
      if (text !== undefined) return ["--ro-bind", scratchFile(text, scratch), path];
      if (access !== "none") return [access === "write" ? "--bind" : "--ro-bind", path, path];
      return statSync(path).isFile() ? ["--ro-bind", standInFor(path, scratch), path] : cover(path, path);
    }),
    ...skills.map((path) => ["--tmpfs", path]),
    ...places.map(({ place, folder }) => {
      const source = realpathSync(folder);
      const ours = command.privatePaths.filter((path) => path !== source && isInside(source, path));
      const packages = (command.packageFolders ?? []).filter(({ path }) => isInside(source, path));
      return mountSkill([...hiddenPaths(source), ...ours], packages, source, place, scratch);
    }),
    ...[...skills, ...covers.map(({ path }) => path).filter((path) => path !== "/tmp"), "/"].map((path) => [
      "--remount-ro",
      path,
    ]),
    ["--chdir", workspace, "--"],
  ].flat();
}

/** Mounts a skill, with the node_modules that its home keeps for it. */
function mountSkill(hidden: string[], all: PackageFolder[], source: string, place: string, scratch: string): string[] {
  const isMountedInParts = (path: string): boolean =>
    entriesOf(path).length <= MAX_MOUNTS_IN_FOLDER && (path === source || isMountedInParts(dirname(path)));
  // A folder that is mounted whole has no room for a mount point.
  const packages = all.filter(({ path }) => isMountedInParts(path)).sort((a, b) => a.path.length - b.path.length);
  const replaced = packages.map(({ path }) => join(path, "node_modules"));
  const mounts = packages.flatMap(({ path, modules, isInstalling }) => {
    const target = join(place, relative(source, path));
    if (!isInstalling) return ["--ro-bind", modules, join(target, "node_modules")];
    const copy = mkdtempSync(join(scratch, "package-"));
    for (const { name } of entriesOf(path).filter((entry) => entry.isFile() && INSTALLER_FILES.test(entry.name))) {
      writeFileSync(join(copy, name), readFileSync(join(path, name)));
      replaced.push(join(path, name));
    }
    return ["--bind", copy, target, "--bind", modules, join(target, "node_modules")];
  });
  return [...mounts, ...mountWithout([...hidden, ...replaced], source, place)];
}

function cover(source: string, target: string): string[] {
  return statSync(source).isDirectory() ? ["--tmpfs", target] : ["--ro-bind", "/dev/null", target];
}

/** Hidden files are left out where that is cheap, since a covered one fails a script that copies its skill. */
function mountWithout(hidden: string[], source: string, target: string): string[] {
  if (hidden.includes(source)) return [];
  const inside = hidden.filter((path) => isInside(source, path));
  if (inside.length === 0) return ["--ro-bind", source, target];
  const entries = entriesOf(source);
  const isLarge = entries.length > MAX_MOUNTS_IN_FOLDER;
  const parts = entries.flatMap((entry) => {
    const [from, to] = [join(source, entry.name), join(target, entry.name)];
    if (entry.isSymbolicLink()) return isLarge || inside.includes(from) ? [] : ["--symlink", readlinkSync(from), to];
    if (!isLarge) return mountWithout(inside, from, to);
    if (!inside.some((path) => isInside(from, path))) return [];
    return [...cover(from, to), ...mountWithout(inside, from, to), "--remount-ro", to];
  });
  return [...(isLarge ? ["--ro-bind", source, target] : ["--dir", target]), ...parts];
}
