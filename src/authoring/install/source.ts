import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../../util/errors.js";

export interface Source {
  /** The address to show and store. It holds no password or token. */
  location: string;
  /** The URL to give to git. A plain folder has none. */
  url?: string;
  /** It is a zip file on this machine. */
  isArchive?: boolean;
  /** From a GitHub page's address: a ref and then a folder, either of which may contain slashes. */
  refAndFolder?: string;
}

const urlStart = /^[a-z][a-z\d+.-]+:\/\//i;
const forms = "Give a git URL (https, ssh or file), owner/repo on GitHub, a folder, or a .zip or .skill file.";
const archiveName = /\.(zip|skill)$/i;

export function parseSource(text: string): Source {
  if (urlStart.test(text)) return parseUrl(text);
  if (text && existsSync(text)) {
    const location = resolve(text);
    if (archiveName.test(location) && statSync(location).isFile()) return { location, isArchive: true };
    if (!statSync(location).isDirectory()) throw new UsageError(`${location} is a file. ${forms}`);
    const has = (name: string): boolean => existsSync(join(location, name));
    return { location, url: has(".git") || ["HEAD", "objects", "refs"].every(has) ? location : undefined };
  }
  if (/\.zip$/i.test(text)) throw new UsageError(`There is no file "${text.replace(/^.*@/s, "…@")}".`);
  if (/^[a-z\d][a-z\d-]*\/[\w.-]+$/i.test(text)) return parseUrl(`https://github.com/${text}`);
  // A single letter before the colon is a Windows drive.
  if (/^(\w[\w.-]*@)?\w[\w.-]+:(?![:-])[^\s@]+$/.test(text)) return { location: text, url: text };
  throw new UsageError(`There is no folder "${text.replace(/^.*@/s, "…@")}". ${forms}`);
}

function parseUrl(text: string): Source {
  if (!URL.canParse(text)) throw new UsageError(`That URL is not valid. ${forms}`);
  const url = new URL(text);
  if (!/^(https?|ssh|git|file):$/.test(url.protocol))
    throw new UsageError(`${url.protocol} is not supported. ${forms}`);
  // An unescaped "/", "?" or "#" in a password would make the rest of it part of what is shown.
  if (url.protocol !== "file:" && /^[^/]*\/\/[^/@]*[:?#].*@/s.test(text) && /^[^/]*\/\/.*[/\\?#].*@/s.test(text))
    throw new UsageError("That URL is not valid: write /, ? and # in a password as %2F, %3F and %23.");
  if (/\.zip$/i.test(url.pathname)) throw new UsageError("Download the archive first, and give its path.");
  url.hash = "";
  let refAndFolder: string | undefined;
  if (url.host === "github.com" && url.protocol.startsWith("http")) {
    const [, repository, rest] = /^(\/[^/]+\/[^/]+)\/(?:tree|blob)\/(.+)$/.exec(url.pathname) ?? [];
    refAndFolder = rest && decodeURIComponent(rest).replace(/\/(skill\.md)?$/i, "");
    url.pathname = (repository ?? url.pathname).replace(/(\.git)?\/?$/, "");
    url.search = "";
  }
  const shown = new URL(url);
  Object.assign(shown, { password: "", search: "", username: url.protocol === "ssh:" ? url.username : "" });
  return { location: shown.href, url: url.href, refAndFolder };
}

/** Removes the source's password or token from git's error output. */
export function withoutCredentials(text: string, { url, location }: Source): string {
  if (!url || url === location) return text;
  const { username, password, search } = new URL(url);
  const secrets = [password || username, search.slice(1)].filter(Boolean);
  return secrets
    .reduce((rest, secret) => rest.replaceAll(secret, "…"), text.replaceAll(url, location))
    .replace(/\/\/[^/\s]*@/g, "//");
}

export function publicLocation(text: string): string {
  return urlStart.test(text) ? parseUrl(text).location : text;
}
