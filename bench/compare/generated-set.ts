import { type SkillSet, seeded, shuffled } from "./skill-set.js";

const words = (text: string): string[] => text.split(" ");
const fields = words(
  "sales legal travel cloud mobile clinic retail school energy media bank farm factory hotel port lab city game film music",
);
const things = words(
  "invoice contract schedule budget survey ticket dataset report roster policy backlog forecast catalog incident lease",
);
const actions = words("review draft audit migrate compare translate summarize export validate monitor");
const filler = words(
  "the a with for each every from into before after and or when team owner source format table field change risk " +
    "step result check list record version summary detail date total status note file folder rule limit error",
);

/** 3,000 skills of about the length of published ones. Their words are few, so they say nothing about search. */
export function generateSkillSet(): SkillSet {
  const random = seeded(1);
  const sentence = (): string =>
    `Keep ${Array.from({ length: 12 }, () => filler[Math.floor(random() * filler.length)]).join(" ")}.`;
  const text = (sentences: number): string => Array.from({ length: sentences }, sentence).join(" ");
  const topics = fields.flatMap((field) =>
    things.flatMap((thing) => actions.map((action) => ({ name: `${field}-${thing}-${action}`, field, thing, action }))),
  );
  return {
    skills: topics.map(({ name, field, thing, action }) => ({
      name,
      description: `Use when the user wants to ${action} a ${field} ${thing}. ${text(1 + Math.floor(random() * 6))}`,
      body: `# ${name}\n\n${Array.from({ length: 7 }, () => text(3)).join("\n\n")}`,
    })),
    queries: shuffled(topics, 2)
      .slice(0, 300)
      .map(({ name, field, thing, action }) => ({
        query: `Could you ${action} this ${thing} for our ${field} team, and tell me what needs attention?`,
        gold: [name],
      })),
  };
}
