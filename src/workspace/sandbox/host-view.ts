import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { isInside } from "../../util/paths.js";
import { entriesOf, followLinks, privateSystemPaths, systemPaths } from "./host-paths.js";
import { interpreterPaths } from "./interpreters.js";

/** What a command sees of the host, apart from its workspace and skills. */
export interface HostView {
  /** Real paths, outermost first. The last rule that covers a path decides, and with none it is closed. */
  rules: { path: string; isOpen: boolean }[];
  /** Links that lead to the open paths, and their targets. */
  links: Map<string, string>;
}

const essentialFolder = /^\/(usr(\/local)?\/?)?(s?bin|lib(64)?)?$/;

export function hostView(searchPath: readonly string[], privatePaths: readonly string[]): HostView {
  const realPaths = (paths: readonly string[], links?: Map<string, string>): string[] =>
    paths.flatMap((path) => followLinks(path, links) ?? []);
  const links = new Map<string, string>();
  const system = realPaths(systemPaths(), links);
  const ours = realPaths(privatePaths);
  const personal = realPaths([homedir(), process.cwd(), tmpdir(), "/tmp"]);
  // A PATH entry such as ".", "~" or "/" would open everything below it.
  const interpreters = realPaths(interpreterPaths(searchPath), links).filter(
    (path) =>
      !personal.some((folder) => isInside(path, folder)) &&
      !/^\/(etc|var|run|proc|sys|dev)$/.test(path) &&
      !ours.some((folder) => isInside(folder, path) && !personal.includes(folder)),
  );
  const besidePrograms = searchPath.flatMap((folder) =>
    entriesOf(folder)
      .filter((entry) => entry.isSocket() || entry.isFIFO() || entry.name.startsWith("."))
      .filter((entry) => !entry.isSymbolicLink() && !entry.name.endsWith("-wrapped"))
      .map(({ name }) => join(folder, name)),
  );
  // After each install, this hook of pyenv's rewrites its shims, and makes pip fail because they are read-only.
  const rehashHooks = searchPath.map((folder) => join(dirname(folder), "pyenv.d", "exec"));
  // These can lie inside an open folder, as /usr/src/app does in a container.
  const closed = [...ours, ...personal, ...realPaths([...privateSystemPaths, ...besidePrograms, ...rehashHooks])];

  const wanted = new Map<string, boolean>([...system, ...interpreters].map((path) => [path, true]));
  for (const path of closed) if (!essentialFolder.test(path)) wanted.set(path, false);
  const isInOpenFolder = (path: string): boolean =>
    path !== dirname(path) && (wanted.get(dirname(path)) ?? isInOpenFolder(dirname(path)));
  return {
    rules: [...wanted]
      .filter(([path, isOpen]) => isOpen !== isInOpenFolder(path))
      .map(([path, isOpen]) => ({ path, isOpen }))
      .sort((a, b) => a.path.length - b.path.length),
    links: new Map([...links].filter(([path]) => !isInOpenFolder(path))),
  };
}
