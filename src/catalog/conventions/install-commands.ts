import { posix } from "node:path";
import { skillKey } from "../names.js";
import type { Installer } from "../parse/installers.js";
import type { Skill } from "../skill.js";
import { shellWord } from "./arguments.js";

export interface InstallCommand {
  command: string;
  /** The agent can install into the skill's home. A system package is for a person to install. */
  by: "agent" | "person";
}

/** The shell command for one of a skill's installers. Nothing is run, and every declared value is quoted. */
export function installCommand(installer: Installer, skill: Skill): InstallCommand {
  const words = (...list: string[]): string => list.map(shellWord).join(" ");
  switch (installer.kind) {
    case "node":
      return { by: "agent", command: words("npm", "install", "-g", installer.package) };
    case "uv":
      return { by: "agent", command: words("uv", "tool", "install", installer.package) };
    case "go":
      return { by: "agent", command: words("go", "install", installer.module) };
    case "download":
      return { by: "agent", command: downloadCommand(installer, skill) };
    case "apt":
      return { by: "person", command: words("sudo", "apt-get", "install", installer.package) };
    case "brew": {
      if ("cask" in installer) return { by: "person", command: words("brew", "install", "--cask", installer.cask) };
      const { tap, formula } = installer;
      const name = tap && !formula.includes("/") ? `${tap}/${formula}` : formula;
      return { by: "person", command: words("brew", "install", name) };
    }
  }
}

/** The files go where OpenClaw would put them below a home, since the skill's text may name that place. */
function downloadCommand(installer: Extract<Installer, { kind: "download" }>, skill: Skill): string {
  const { url, sha256, archive, stripComponents, targetDir = "", bins } = installer;
  const path = targetDir.startsWith("~/")
    ? targetDir.slice(2)
    : posix.join(".openclaw/tools", skillKey(skill.name), targetDir);
  const folder = `"$HOME"/${shellWord(path)}`;
  const name = !archive && bins.length === 1 ? bins[0] : posix.basename(new URL(url).pathname);
  const file = shellWord(`./${name || "download"}`);
  // It gets its name only once it is whole and checked, since an earlier install may have linked that name.
  const part = "download.part";
  const checksum = process.platform === "darwin" ? "shasum -a 256" : "sha256sum";
  const unpack = archive === "zip" ? `unzip -oq ${part}` : `tar -xf ${part} --strip-components=${stripComponents}`;
  const steps = [
    `mkdir -p ${folder} "$HOME/.local/bin"`,
    `cd ${folder}`,
    `curl -gfsSL -o ${part} ${shellWord(url)}`,
    sha256 && `echo '${sha256}  ${part}' | ${checksum} -c -`,
    archive ? `${unpack} && rm ${part}` : `mv ${part} ${file}`,
    ...bins.map(
      (bin) => `find "$PWD" -type f -name ${bin} -exec chmod +x {} ';' -exec ln -sf {} "$HOME/.local/bin/" ';'`,
    ),
  ];
  return `(${steps.filter(Boolean).join(" && ")})`;
}
