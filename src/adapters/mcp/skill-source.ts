import { existsSync, realpathSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { unescape as decodePath } from "node:querystring";
import {
  type Skill as Entry,
  SKILL_LIMITS,
  type SkillSource,
  skillEntry,
} from "@modelcontextprotocol/server/ext/skills";
import mime from "mime/lite";
import type { Skill } from "../../catalog/skill.js";
import type { CatalogView } from "../../catalog/view.js";
import { messageOf, SkillgateError } from "../../util/errors.js";
import { asText, MAX_BYTES } from "./resource-body.js";

const PAGE_SIZE = 100;
const reported = new WeakSet<Skill>();
const conforming = new WeakMap<Skill, boolean>();

/** The catalog for MCP's skills extension. Files are read at each request, so that a digest is never stale. */
export function skillSource(catalog: () => CatalogView, { isStdio }: { isStdio: boolean }): SkillSource {
  // Clients give what they find here to their model.
  const offered = (): Skill[] => catalog().skills.filter(({ userOnly }) => !userOnly);
  const skillAt = (uri: string): Skill | undefined => offered().find(({ name }) => uri.startsWith(`skill://${name}/`));
  return {
    async list({ cursor = "" }) {
      const rest = offered()
        .filter(({ name }) => name > cursor)
        .sort((a, b) => (a.name < b.name ? -1 : 1));
      const skills: Entry[] = [];
      for (const skill of rest.slice(0, PAGE_SIZE)) {
        const entry = await entryOf(skill);
        if (entry) skills.push(entry);
      }
      return { skills, nextCursor: rest.length > PAGE_SIZE ? rest[PAGE_SIZE - 1]?.name : undefined };
    },
    async get(uri) {
      const skill = skillAt(uri);
      return skill && uri === manifestUri(skill) ? entryOf(skill) : undefined;
    },
    async read(uri) {
      const skill = skillAt(uri);
      const path = decodePath(new URL(uri).pathname.slice(1));
      const file = skill && (await conforms(skill)) && filesOf(skill).get(path);
      if (!file) return undefined;
      const bytes = await readFile(file);
      if (isStdio && bytes.length > MAX_BYTES)
        throw new SkillgateError(`${path} is larger than the ${MAX_BYTES} bytes that stdio can carry.`);
      const text = asText(bytes);
      const mimeType = mime.getType(path) ?? undefined;
      return text === undefined ? { bytes, mimeType } : { text, mimeType };
    },
    async listResources() {
      const resources = [];
      for (const skill of offered()) {
        const { name, description } = skill;
        if (await conforms(skill))
          resources.push({ uri: manifestUri(skill), name, description, mimeType: "text/markdown" });
      }
      return resources;
    },
  };
}

/** What `skills/get` refuses is no resource either. An edit makes a new `Skill`, so the answer can be kept. */
async function conforms(skill: Skill): Promise<boolean> {
  const answer = conforming.get(skill) ?? (await entryOf(skill, ["SKILL.md"])) !== undefined;
  conforming.set(skill, answer);
  return answer;
}

function manifestUri({ name }: Skill): string {
  return `skill://${name}/SKILL.md`;
}

/** The real paths of SKILL.md and of what a model may read. A link counts only if it leads to one of those. */
function filesOf({ name, folder, path, files }: Skill): Map<string, string> {
  const root = existsSync(folder) ? realpathSync(folder) : folder;
  const own = new Map([
    ["SKILL.md", join(root, basename(path))],
    ...files.map((file) => [file, join(root, file)] as const),
  ]);
  const allowed = new Set(own.values());
  const served = new Map<string, string>();
  let bytes = 0;
  for (const [file, place] of own) {
    if (!existsSync(place) || !allowed.has(realpathSync(place)) || !statSync(place).isFile()) continue;
    served.set(file, place);
    bytes += statSync(place).size;
  }
  if (served.size > SKILL_LIMITS.files || bytes > SKILL_LIMITS.bytes)
    throw new SkillgateError(`"${name}" has more than ${SKILL_LIMITS.files} files or ${SKILL_LIMITS.bytes} bytes.`);
  return served;
}

/** The extension takes only skills that meet the Agent Skills specification. The others can still be loaded. */
async function entryOf(skill: Skill, only?: string[]): Promise<Entry | undefined> {
  try {
    const contents = [...filesOf(skill)]
      .filter(([file]) => only?.includes(file) ?? true)
      .map(async ([file, place]) => [file, await readFile(place)]);
    return await skillEntry(skill.name, Object.fromEntries(await Promise.all(contents)));
  } catch (error) {
    if (!reported.has(skill)) console.error(`${skill.path} is left out of skills/list: ${messageOf(error)}`);
    reported.add(skill);
    return undefined;
  }
}
