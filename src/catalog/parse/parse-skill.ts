import { messageOf } from "../../util/errors.js";
import { decodeText } from "../../util/text.js";
import type { SkillManifest } from "../skill.js";
import { FieldReader } from "./field-reader.js";
import { firstParagraph } from "./first-paragraph.js";
import { readOptionalFields } from "./optional-fields.js";
import { LineError, type Problem, type Warn } from "./problem.js";
import { readFrontMatter } from "./read-front-matter.js";
import { splitFile } from "./split-file.js";

export const MAX_SKILL_BYTES = 1024 * 1024;

/** Reads a SKILL.md whole, or refuses it with one error that gives the line and the cause. It never throws. */
export function parseSkill(bytes: Uint8Array, folderName: string): { manifest?: SkillManifest; problems: Problem[] } {
  const warnings = new Set<string>();
  try {
    const manifest = readManifest(bytes, folderName, (message) => warnings.add(message));
    return { manifest, problems: [...warnings].map((message) => ({ severity: "warning", message })) };
  } catch (error) {
    const { message } = error instanceof LineError ? error : new LineError(1, messageOf(error));
    return { problems: [{ severity: "error", message }] };
  }
}

function readManifest(bytes: Uint8Array, folderName: string, warn: Warn): SkillManifest {
  if (bytes.length > MAX_SKILL_BYTES) throw new LineError(1, "The file is over 1 MiB. Move detail to references/.");
  const { frontMatter, body } = splitFile(decodeText(bytes));
  if (!frontMatter && !body) throw new LineError(1, "The file is empty.");
  const top = frontMatter ? readFrontMatter(frontMatter.yaml, frontMatter.line, warn) : {};
  const fields = new FieldReader(top, warn);

  // `metadata.name` is often a title or an author, so only the top level names a skill.
  const name = fields.text("name", [top.name ?? top.Name])?.replace(/\s+/g, " ");
  const written = fields.text("description");
  const description = written || fields.text("when_to_use") || firstParagraph(body);
  if (!description) throw new LineError(1, "There is no description, and no paragraph to take one from.");
  if (!frontMatter)
    warn("There is no front matter. The name is the folder's, and the description the first paragraph.");
  else {
    if (!name) warn(`There is no name, so the folder's is used: "${folderName}".`);
    if (!written) warn("There is no description, so when_to_use or else the first paragraph is used.");
  }
  return { name: name || folderName, description, body, ...readOptionalFields(fields) };
}
