import { randomBytes } from "node:crypto";
import { constants, type FileHandle, mkdir, open, rename, rm } from "node:fs/promises";
import { join } from "node:path";

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants;

/**
 * A file in a folder that commands can change at any moment, as another thread's can change a home. Checking its path
 * first would leave time to swap in a link, so each folder on the way is held open, and no link is followed.
 */
export class SharedFile {
  /** `names` lead from `root` to the file, and none is `..`. */
  constructor(
    private readonly root: string,
    private readonly names: readonly string[],
  ) {}

  read<T>(use: (file: FileHandle) => Promise<T>): Promise<T> {
    return this.#inFolder(false, async (folder, name) => {
      // Opening a pipe would otherwise wait for its writer.
      const file = await open(join(folder, name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
      return use(file).finally(() => file.close());
    });
  }

  /** Replaces the file in a single step. It keeps its mode. */
  async write(content: string | Uint8Array): Promise<void> {
    const old = await this.read((file) => file.stat()).catch(() => undefined);
    await this.#inFolder(true, async (folder, name) => {
      const temporary = join(folder, `.skillgate-${randomBytes(6).toString("hex")}.tmp`);
      const file = await open(temporary, "wx", old ? old.mode & 0o777 : 0o666);
      try {
        await file.writeFile(content).finally(() => file.close());
        await rename(temporary, join(folder, name));
      } finally {
        await rm(temporary, { force: true });
      }
    });
  }

  async #inFolder<T>(create: boolean, work: (folder: string, name: string) => Promise<T>): Promise<T> {
    const held: FileHandle[] = [];
    try {
      let folder = this.root;
      for (const name of this.names.slice(0, -1)) {
        const path = join(folder, name);
        // If it cannot be made, opening it says why.
        if (create) await mkdir(path).catch(() => undefined);
        const handle = await open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
        held.push(handle);
        // Node has no `openat`, and only Linux gives an open folder a path.
        folder = process.platform === "linux" ? `/proc/self/fd/${handle.fd}` : path;
      }
      return await work(folder, this.names.at(-1) ?? ".");
    } finally {
      await Promise.all(held.map((handle) => handle.close()));
    }
  }
}
