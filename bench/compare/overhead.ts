import { fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { type Bench, inTurn, median, type Row } from "./bench.js";
import { type Contender, contenders } from "./contenders.js";
import { steadyTurn } from "./conversation.js";
import type { Work } from "./loopback-model.js";
import { drawTasks, type Skill, writeSkills } from "./skill-set.js";

interface Remote {
  openMilliseconds: number;
  /** In milliseconds, without the model's own time. */
  time(thread: string, turn: { text: string; work?: Work }): Promise<number>;
  storedBytes(): Promise<number>;
  close(): Promise<unknown>;
}

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));
const upTo = (count: number): number[] => [...Array(count).keys()];
const medians = (rounds: number[][]): number[] =>
  contenders.map((_, place) => median(rounds.map((round) => round[place] as number)));

async function start({ model, baseUrl }: Bench, root: string, contender: Contender): Promise<Remote> {
  const setup = JSON.stringify({ contender, root, baseUrl });
  const child = fork(pathOf("../../node_modules/jiti/lib/jiti-cli.mjs"), [pathOf("agent-process.ts"), setup]);
  const exit = once(child, "exit");
  const reply = async (): Promise<{ milliseconds: number; bytes: number }> => {
    const [message] = await Promise.race([once(child, "message"), exit]);
    if (!child.connected) throw new Error(`The process of "${contender}" failed.`);
    return message;
  };
  return {
    openMilliseconds: (await reply()).milliseconds,
    async time(thread, { text, work }) {
      model.expect(work);
      child.send({ thread, text });
      return (await reply()).milliseconds - model.busyMilliseconds;
    },
    async storedBytes() {
      child.send({});
      return (await reply()).bytes;
    },
    close() {
      child.disconnect();
      return exit;
    },
  };
}

/** Time a turn and stored bytes at 200 messages. */
export async function longThread(bench: Bench): Promise<Row[]> {
  const rows = await inTurn([20, 100], async (size) => {
    const { skills, tasks } = drawTasks(bench.set, size, 1);
    const root = writeSkills(bench.folder, skills);
    const agents = await inTurn(contenders, (contender) => start(bench, root, contender));
    const play = (turns: number[]): Promise<number[][]> =>
      inTurn(turns, (turn) =>
        inTurn(agents, (agent) => agent.time("t", steadyTurn(tasks[0] as { text: string; skill: Skill }, turn))),
      );
    const before = await play(upTo(50));
    const bytes = await inTurn(agents, (agent) => agent.storedBytes());
    const after = await play(upTo(60).slice(50));
    await inTurn(agents, (agent) => agent.close());
    return [
      {
        measure: `Turn at 200 messages, ${size} skills`,
        unit: "ms",
        values: medians([...before.slice(-10), ...after]),
      },
      { measure: `Stored for that thread, ${size} skills`, unit: "kB", values: bytes.map((n) => Math.round(n / 1000)) },
    ];
  });
  return rows.flat();
}

export async function firstTurn(bench: Bench): Promise<Row[]> {
  const { skills, tasks } = drawTasks(bench.set, 1000, 15);
  const root = writeSkills(bench.folder, skills);
  const cold = await inTurn(tasks.slice(0, 3), ({ text }) =>
    inTurn(contenders, async (contender) => {
      const agent = await start(bench, root, contender);
      return agent.openMilliseconds + (await agent.time("t", { text }).finally(agent.close));
    }),
  );
  const agents = await inTurn(contenders, (contender) => start(bench, root, contender));
  const warm = async (label: string, workOf: (skill: Skill) => Work): Promise<number[]> => {
    const rounds = await inTurn(tasks, ({ text, skill }, round) =>
      inTurn(agents, (agent) => agent.time(`${label}-${round}`, { text, work: workOf(skill) })),
    );
    return medians(rounds.slice(4));
  };
  const task = await warm("task", (skill) => ({ load: skill, call: skill.tool }));
  const answer = await warm("answer", () => ({}));
  await inTurn(agents, (agent) => agent.close());
  return [
    { measure: "First turn, 1,000 skills, warm: an answer", unit: "ms", values: answer },
    { measure: "First turn, 1,000 skills, warm: load, call, answer", unit: "ms", values: task },
    { measure: "First turn, 1,000 skills, cold start: an answer", unit: "ms", values: medians(cold) },
  ];
}
