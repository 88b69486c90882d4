import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { entriesOf, packageSettings } from "./host-paths.js";

// Only these parts of an installation are opened: its top folder may hold pip.conf, .condarc or a whole project.
const installedParts = [
  ...["bin", "lib", "lib64", "libexec", "include", "share", "ssl", "fonts", "conf", "Cellar", "opt", "Frameworks"],
  ...["pyvenv.cfg", "release", "pkg", ...packageSettings],
];
const installationMarkers = ["pyvenv.cfg", "conda-meta", "Cellar", "include/node", "lib/node_modules", "lib/jvm.cfg"];
const managerParts = ["bin", "libexec", "plugins", "versions", "version", "installs", "pyenv.d", "rbenv.d", "lib"];

/** Where version managers look below the home folder. */
export const TOOLCHAIN_PARTS: string[] = [
  ...[".tool-versions", ".rustup/toolchains", ".rustup/settings.toml", ".volta/tools"],
  ...[".asdf/installs", ".asdf/plugins", ".local/share/mise/installs"],
];

/** Where interpreters look below the home folder for their packages and chosen versions. */
export function homeParts(): string[] {
  const pythons = entriesOf(join(homedir(), ".local/lib")).filter(({ name }) => /^(python|pypy)\d/.test(name));
  return [...pythons.map(({ name }) => `.local/lib/${name}`), "Library/Python", ...TOOLCHAIN_PARTS];
}

/** What the programs in these PATH folders need to read. Some of the paths may not exist. */
export function interpreterPaths(searchPath: readonly string[]): string[] {
  const paths = new Set(homeParts().map((part) => join(homedir(), part)));
  const seen = new Set<string>();
  const add = (folder: string, parts: string[]): void => {
    for (const part of parts) paths.add(join(folder, part));
  };

  const addInstallation = (programs: string): void => {
    if (seen.has(programs)) return;
    seen.add(programs);
    const top = dirname(programs);
    const packages = /^.*?\/node_modules(?=\/)/.exec(`${programs}/`)?.[0];
    if (packages) paths.add(packages);
    if (basename(programs) === "shims") add(top, managerParts);
    if (!/^(s|conda)?bin$/.test(basename(programs)) || !isInstallation(top)) return;
    add(top, installedParts);
    const base = basePythonOf(top);
    if (base) addPrograms(base);
    addLinkedPrograms(join(top, "bin"));
  };
  const addLinkedPrograms = (folder: string): void => {
    for (const entry of entriesOf(folder)) {
      const link = join(folder, entry.name);
      if (!entry.isSymbolicLink() || !isProgram(link)) continue;
      const program = realpathSync.native(link);
      paths.add(link);
      // A vendor's package, such as LibreOffice or Chrome, keeps its parts beside the program.
      const vendorFolder = /^\/opt\/(libreoffice[^/]*|google|microsoft)(?=\/)/.exec(program)?.[0];
      if (vendorFolder) paths.add(vendorFolder);
      addInstallation(dirname(program));
    }
  };
  const addPrograms = (folder: string): void => {
    if (!existsSync(folder)) return;
    paths.add(folder);
    addInstallation(folder);
    addInstallation(realpathSync.native(folder));
    addLinkedPrograms(folder);
  };

  for (const folder of searchPath) addPrograms(folder);
  return [...paths];
}

function isInstallation(top: string): boolean {
  // These look like one after `pip install --user`, but their share folder is a person's data.
  if (top === homedir() || basename(top) === ".local" || top === dirname(top)) return false;
  return (
    installationMarkers.some((mark) => existsSync(join(top, mark))) ||
    entriesOf(join(top, "lib")).some(({ name }) => /^(python\d|pypy\d|ruby$|perl5$|R$)/.test(name))
  );
}

/** A virtual environment borrows the standard library of the Python that made it. */
function basePythonOf(top: string): string | undefined {
  const file = join(top, "pyvenv.cfg");
  const folder = existsSync(file) ? /^home\s*=\s*(.+?)\s*$/m.exec(readFileSync(file, "utf8"))?.[1] : undefined;
  return folder && isAbsolute(folder) ? folder : undefined;
}

function isProgram(path: string): boolean {
  if (!existsSync(path)) return false;
  const stats = statSync(path);
  return stats.isFile() && (stats.mode & 0o111) !== 0;
}
