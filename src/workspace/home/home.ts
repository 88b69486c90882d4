// workspace/home/ keeps a folder for each user and skill, which commands get as $HOME, so that installed packages and
// saved settings last. This file is the stored layout, and run-in-home.ts hands the folders to a command.

import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { SkillgateError } from "../../util/errors.js";
import { fingerprintOf } from "../../util/fingerprint.js";
import { jsonOrText } from "../../util/json.js";
import { deleteFolder } from "../repair.js";
import { entriesOf } from "../sandbox/host-paths.js";
import { megabytesIn } from "./disk-cap.js";

const FORMAT_VERSION = 1;

const identitySchema = z.object({
  /** `user:NAME`, or `thread:ID` where the host names no users. */
  owner: z.string(),
  skill: z.string(),
  /** Where the skill comes from. It survives an update, and tells skills of the same name apart. */
  origin: z.string(),
});

export type HomeIdentity = z.output<typeof identitySchema>;

/** One owner's lasting home for one skill. It is made on first use. */
export class Home {
  /** Holds `home.json`, which commands cannot reach, `files/`, which is their $HOME, and `packages/`. */
  readonly #entry: string;

  constructor(
    dataFolder: string,
    readonly identity: HomeIdentity,
  ) {
    // The name is ASCII, because installers write this path into scripts. The hash is what makes it unique.
    const name = identity.skill.replace(/[^a-z0-9-]/gi, "_").slice(0, 32);
    const hash = fingerprintOf(identity.skill, identity.origin).slice(0, 16);
    this.#entry = join(ownerFolder(dataFolder, identity.owner), `${name}-${hash}`);
  }

  static list(dataFolder: string, owner: string): Home[] {
    const folder = ownerFolder(dataFolder, owner);
    return entriesOf(folder)
      .flatMap(({ name }) => readRecord(join(folder, name)) ?? [])
      .map((identity) => new Home(dataFolder, identity));
  }

  static deleteAllOf(dataFolder: string, owner: string): Promise<void> {
    return deleteFolder(ownerFolder(dataFolder, owner));
  }

  /** The real path of the folder, if it has been made. */
  find(): string | undefined {
    const folder = join(this.#entry, "files");
    return readRecord(this.#entry) && existsSync(folder) ? realpathSync(folder) : undefined;
  }

  /** Makes the folder, and gives its real path. */
  create(): string {
    const isRecorded = readRecord(this.#entry) !== undefined;
    mkdirSync(join(this.#entry, "files"), { recursive: true, mode: 0o700 });
    if (!isRecorded) this.keep("home.json", JSON.stringify({ version: FORMAT_VERSION, ...this.identity }, null, 2));
    return realpathSync(join(this.#entry, "files"));
  }

  /** Makes the node_modules for the package.json at that place in the skill, and gives its real path. */
  packagesFor(place: string): string {
    // It is not below $HOME, where a command could put a link in its place before it is mounted.
    const folder = join(dirname(this.create()), "packages", fingerprintOf(place).slice(0, 16), "node_modules");
    mkdirSync(folder, { recursive: true });
    return folder;
  }

  /** The space that it takes on disk, with the skill's packages. */
  megabytes(): Promise<number> {
    return megabytesIn(dirname(this.create()));
  }

  /** Stores a file of skillgate's own beside the folder, and gives its real path. */
  keep(name: string, content: string): string {
    const file = join(this.#entry, name);
    if (!existsSync(file) || readFileSync(file, "utf8") !== content) {
      mkdirSync(dirname(file), { recursive: true });
      // Another process may be reading it, so it is replaced whole.
      writeFileSync(`${file}.${process.pid}`, content);
      renameSync(`${file}.${process.pid}`, file);
    }
    return realpathSync(file);
  }

  delete(): Promise<void> {
    return deleteFolder(this.#entry);
  }
}

function ownerFolder(dataFolder: string, owner: string): string {
  return join(dataFolder, "homes", fingerprintOf(owner).slice(0, 16));
}

function readRecord(entry: string): HomeIdentity | undefined {
  const file = join(entry, "home.json");
  if (!existsSync(file)) return undefined;
  const record = jsonOrText(readFileSync(file, "utf8"));
  const version = z.object({ version: z.number() }).safeParse(record).data?.version ?? 0;
  if (version > FORMAT_VERSION) {
    throw new SkillgateError(`${file}: A newer skillgate wrote it (format ${version}), so upgrade.`);
  }
  return identitySchema.safeParse(record).data;
}
