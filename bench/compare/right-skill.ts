import { type Bench, inTurn, type Row, requestsOf, sum, withAgent, withEachAgent } from "./bench.js";
import type { Agent } from "./contenders.js";
import { type ChatRequest, textOf } from "./loopback-model.js";
import { draw, drawTasks, type Skill, writeSkills } from "./skill-set.js";

const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();
const percent = (flags: boolean[]): number => (100 * flags.filter(Boolean).length) / flags.length;

/** Whether the first request names and describes a right skill, with the whole set as the catalog. */
export async function rightSkill(bench: Bench): Promise<Row[]> {
  const { set, folder } = bench;
  const skills = draw(set, set.skills.length);
  const offered = async (agent: Agent, text: string): Promise<string> => {
    const { tools = [], messages } = (await requestsOf(bench, agent, { text }))[0] as ChatRequest;
    const texts = messages.map((message) =>
      message.role === "user" ? textOf(message).replace(text, "") : textOf(message),
    );
    return ` ${oneLine([...tools.map((tool) => tool.function.description), ...texts].join(" ").replaceAll("**:", ":").replaceAll("- **", ""))} `;
  };
  const results = await withEachAgent(bench, writeSkills(folder, skills), async (agent, contender) => {
    // The others offer the same whatever is asked.
    const fixed = contender === "skillgate" ? undefined : await offered(agent, "Hello.");
    return inTurn(set.queries, async ({ query, gold }) => {
      const text = fixed ?? (await offered(agent, query));
      const right = skills.filter(({ name }) => gold.includes(name));
      const opening = ({ name, description }: Skill): string =>
        ` ${name}: ${oneLine(description).replaceAll("**:", ":").slice(0, 20)}`;
      return {
        named: right.some(({ name }) => text.includes(` ${name} `) || text.includes(` ${name}: `)),
        described: right.some((skill) => text.includes(opening(skill))),
      };
    });
  });
  return (["named", "described"] as const).map((how) => ({
    measure: `Right skill ${how}, ${skills.length.toLocaleString("en")} skills`,
    unit: "%",
    values: results.map((found) => percent(found.map((result) => result[how]))),
  }));
}

/** The mean for a task that needs one skill's tool. */
export async function modelCalls(bench: Bench): Promise<Row[]> {
  const { skills, tasks } = drawTasks(bench.set, 50, 50);
  const root = writeSkills(bench.folder, skills);
  const calls = async (agent: Agent): Promise<number> => {
    const turns = await inTurn(tasks, ({ text, skill }) =>
      requestsOf(bench, agent, { text, work: { load: skill, call: skill.tool } }),
    );
    return sum(turns.map(({ length }) => length)) / tasks.length;
  };
  const preloading = { contender: "skillgate", root, baseUrl: bench.baseUrl, preload: true } as const;
  return [
    { measure: "Model calls a task, 50 skills", values: await withEachAgent(bench, root, calls) },
    { measure: "The same, with preloading", values: [await withAgent(preloading, calls)] },
  ];
}
