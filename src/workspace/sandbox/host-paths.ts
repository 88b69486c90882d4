import { type Dirent, existsSync, lstatSync, readdirSync, readlinkSync } from "node:fs";
import { dirname, isAbsolute, join, resolve, sep } from "node:path";

const programs = [
  "/usr",
  "/bin",
  "/sbin",
  "/lib",
  "/lib32",
  "/lib64",
  "/libx32",
  "/nix/store",
  "/var/cache/fontconfig",
];
const macOs = [
  ...["Library", "Cryptexes", "Volumes/Preboot/Cryptexes"].map((name) => `/System/${name}`),
  ...["Apple", "Developer", "Fonts", "Frameworks", "Java", "Perl", "Python"].map((name) => `/Library/${name}`),
  ...["/Applications", "/var/db/dyld", "/var/db/timezone", "/var/db/xcode_select_link", "/var/select"],
];

// /etc is opened by name, because root can read the keys and passwords in it.
const harmlessSetting =
  /^(alternatives|chromium(\.d)?|fonts|group|hosts|ld[.-].*|libreoffice|locale\.alias|localtime|magic|matplotlibrc|mime\.types|nsswitch\.conf|os-release|papersize|passwd|perl|protocols|python[\d.]*|R|resolv\.conf|services|texmf|timezone|ImageMagick-\d+|java(-.*)?|crypto-policies)$/;
const certificates = [
  ...["ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates/extracted"],
  ...["pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf"],
];

/** What Homebrew and conda packages need from their own etc folder. */
export const packageSettings: string[] = ["etc/fonts", "etc/ca-certificates", "etc/openssl@3/cert.pem"];

/** Settings and data of programs installed below /usr. */
export const privateSystemPaths: string[] = ["/usr/etc", "/usr/local/etc", "/usr/local/var", "/usr/src"];

export function systemPaths(): string[] {
  const settings = entriesOf("/etc")
    .map(({ name }) => name)
    .filter((name) => harmlessSetting.test(name));
  return [
    ...programs,
    ...(process.platform === "darwin" ? macOs : []),
    ...[...settings, ...certificates].map((name) => `/etc/${name}`),
    ...packageSettings.map((name) => `/usr/local/${name}`),
  ];
}

/**
 * Lists a folder. A path that is missing, unreadable or not a folder lists as empty, since PATH often has such entries.
 */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Resolves a POSIX path, and records in `links` each link on the way, since the sandbox must recreate them. */
export function followLinks(path: string, links = new Map<string, string>()): string | undefined {
  if (!existsSync(path)) return undefined;
  let reached: string = sep;
  const ahead = resolve(path).split(sep);
  for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
    const next = name === ".." ? dirname(reached) : join(reached, name);
    if (lstatSync(next).isSymbolicLink()) {
      const target = readlinkSync(next);
      links.set(next, target);
      ahead.unshift(...target.split(sep));
      if (isAbsolute(target)) reached = sep;
    } else reached = next;
  }
  return reached;
}
