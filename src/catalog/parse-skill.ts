import matter from "gray-matter";
import { parse } from "yaml";
import { z } from "zod";
import { SkillgateError } from "../errors.js";
import { describeIssues } from "../settings.js";
import type { SkillManifest } from "./skill.js";

const refuse = (): never => {
  throw new SkillgateError("Front matter must be YAML.");
};
// gray-matter's own engines run `---js` front matter and expand YAML aliases without bound.
const engines = { yaml: (text: string): object => parse(text, { schema: "failsafe" }), js: refuse, javascript: refuse };

const frontMatter = z.object({
  name: z.string().trim().min(1),
  description: z.string().trim().min(1),
  metadata: z.object({ include_tools: z.string().default("") }).optional(),
});

export function parseSkill(text: string): SkillManifest {
  const { data, content } = matter(text, { engines });
  const fields = frontMatter.safeParse(data);
  if (!fields.success) throw new SkillgateError(describeIssues(fields.error));
  const { name, description, metadata } = fields.data;
  return { name, description, body: content.trim(), includeTools: metadata?.include_tools.match(/[^\s,]+/g) ?? [] };
}
