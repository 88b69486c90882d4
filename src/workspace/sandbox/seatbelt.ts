import { realpathSync } from "node:fs";
import { join } from "node:path";
import { isInside } from "../../util/paths.js";
import type { Command } from "./command.js";
import type { HostView } from "./host-view.js";
import { hiddenPaths } from "./skill-folders.js";

const basics = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.version" "kern.maxfilesperproc" "kern.usrstack64" "vm.loadavg"))
(allow ipc-posix-sem ipc-posix-shm)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.bsd.dirhelper"))
(allow file-read* (subpath "/Library/Preferences"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))`;

const internet = `(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd" "com.apple.trustd.agent"
  "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.networkd"))`;

/** Go and the system's own programs ask trustd to check a certificate. */
const throughProxy = (port: number): string => `(allow network-outbound (remote ip "localhost:${port}"))
(allow mach-lookup (global-name "com.apple.trustd.agent"))`;

/** For macOS's sandbox-exec, where the last rule that matches decides. Paths go in as parameters, never as text. */
export function seatbeltArguments(command: Command, view: HostView, scratch: string): string[] {
  const paths: string[] = [];
  const rule = (action: string, path: string): string => `(${action} (subpath (param "P${paths.push(path) - 1}")))`;
  const skills = command.skills.map(({ folder }) => realpathSync(folder));
  const ours = command.privatePaths.filter((path) => skills.some((skill) => skill !== path && isInside(skill, path)));
  const profile = [
    basics,
    command.network ? internet : command.proxyPort ? throughProxy(command.proxyPort) : "",
    ...view.rules.map(({ path, isOpen }) => rule(`${isOpen ? "allow" : "deny"} file-read*`, path)),
    ...skills.map((folder) => rule("allow file-read*", folder)),
    ...[...skills.flatMap((folder) => hiddenPaths(folder)), ...ours].map((path) => rule("deny file-read*", path)),
    ...[command.workspace, scratch].map((path) => rule("allow file-read* file-write*", path)),
    ...(command.mounts ?? []).flatMap(({ path, access }) => [
      rule(`${access === "none" ? "deny" : "allow"} file-read*`, path),
      rule(`${access === "write" ? "allow" : "deny"} file-write*`, path),
    ]),
    command.isUsersFolder ? "" : rule("deny file-write*", join(command.workspace, "skills")),
  ].join("\n");
  return ["-p", profile, ...paths.map((path, index) => `-DP${index}=${path}`)];
}
