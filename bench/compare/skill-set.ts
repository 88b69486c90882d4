import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Skill {
  name: string;
  description: string;
  body: string;
  /** The name of its one tool. */
  tool?: string;
}

export interface Query {
  query: string;
  gold: string[];
}

export interface SkillSet {
  skills: Skill[];
  queries: Query[];
}

/** Park and Miller's generator: numbers between 0 and 1. */
export function seeded(seed: number): () => number {
  let state = seed * 1_000_003;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

export function shuffled<Item>(items: Item[], seed: number): Item[] {
  const random = seeded(seed);
  const keyed = items.map((item) => ({ item, key: random() }));
  return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
}

/** A folder with `skills.jsonl` and `queries.jsonl`. Queries that no skill fits are left out. */
export function readSkillSet(folder: string): SkillSet {
  const lines = <Line>(file: string): Line[] =>
    readFileSync(join(folder, file), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  return {
    skills: lines<Skill>("skills.jsonl").map(({ name, description, body }) => ({
      name,
      description,
      body: body || description,
    })),
    queries: lines<Query>("queries.jsonl").filter(({ gold }) => gold.length > 0),
  };
}

/** A seeded draw that holds the `wanted` skills. Past the size of the set, skills repeat under numbered names. */
export function draw({ skills }: SkillSet, size: number, seed = 1, wanted: string[] = []): Skill[] {
  const isWanted = ({ name }: Skill): number => Number(wanted.includes(name));
  const order = shuffled(skills, seed).sort((a, b) => isWanted(b) - isWanted(a));
  return Array.from({ length: size }, (_, index) => {
    const skill = order[index % order.length] as Skill;
    const name = index < order.length ? skill.name : `${skill.name.slice(0, 57).replace(/-$/, "")}-${index}`;
    return { ...skill, name, tool: `tool_${index}` };
  });
}

/** A catalog, and requests for different skills in it. */
export function drawTasks(
  set: SkillSet,
  size: number,
  count: number,
  seed = 1,
): { skills: Skill[]; tasks: { text: string; skill: Skill }[] } {
  const requests = [...new Map(shuffled(set.queries, seed).map(({ gold, query }) => [gold[0] as string, query]))];
  const chosen = new Map(requests.slice(0, count));
  const skills = draw(set, size, seed, [...chosen.keys()]);
  const tasks = skills.slice(0, count).map((skill) => ({ text: chosen.get(skill.name) as string, skill }));
  return { skills, tasks };
}

/** Returns a new folder in `parent`, which holds `skills/` and the same skills as `skills.json`. */
export function writeSkills(parent: string, skills: Skill[]): string {
  const root = mkdtempSync(join(parent, "catalog-"));
  for (const { name, description, body, tool } of skills) {
    const metadata = tool ? `metadata:\n  include_tools: ${tool}\n` : "";
    mkdirSync(join(root, "skills", name), { recursive: true });
    writeFileSync(
      join(root, "skills", name, "SKILL.md"),
      `---\nname: ${JSON.stringify(name)}\ndescription: ${JSON.stringify(description)}\n${metadata}---\n${body}\n`,
    );
  }
  writeFileSync(join(root, "skills.json"), JSON.stringify(skills.map((skill) => ({ ...skill, body: "" }))));
  return root;
}
