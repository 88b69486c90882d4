import type { Release } from "../../catalog/lock-file.js";
import { SkillgateError } from "../../util/errors.js";
import type { Library } from "./library.js";
import { Offer } from "./offer.js";
import { hashOf } from "./skill-files.js";
import { parseSource } from "./source.js";

export interface Pinned {
  name: string;
  release: Release;
}

/** Gives versions that a lock file names their folders, fetching each commit once. */
export async function fetchPinned(library: Library, versions: Pinned[]): Promise<void> {
  const { config, staging } = library;
  const originOf = ({ release }: Pinned): string => JSON.stringify([release.source, release.commit]);
  for (const origin of new Set(versions.map(originOf))) {
    const group = versions.filter((version) => originOf(version) === origin);
    const { source, commit } = (group[0] as Pinned).release;
    const offer = await Offer.open(parseSource(source), { ref: commit, home: config.home, staging });
    const where = `${offer.origin.source}${commit ? ` at ${commit.slice(0, 7)}` : ""}`;
    if (commit && offer.origin.commit !== commit) throw new SkillgateError(`${where} gave another commit.`);
    const wanted = group.map(({ name, release }) => {
      const skill = offer.find(name, release.path);
      if (!skill) throw new SkillgateError(`${where} has no skill "${name}".`);
      return skill;
    });
    for (const [at, { name, files, fault }] of offer.read(wanted).entries()) {
      const { release } = group[at] as Pinned;
      if (fault) throw new SkillgateError(`${name} in ${where}: ${fault}`);
      if (hashOf(files) !== release.hash)
        throw new SkillgateError(`${name} in ${where} does not have the content hash that the lock file pins.`);
      library.place(name, release, files);
    }
  }
}
