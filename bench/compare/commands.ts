import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { type Bench, inTurn, median, withAgent } from "./bench.js";
import { steadyTurn } from "./conversation.js";
import { draw, drawTasks, type Skill, writeSkills } from "./skill-set.js";
import { tableOf } from "./table.js";

const main = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const localTool = `export default [{
  name: "echo", description: "Says hello.", readOnly: true,
  parameters: { type: "object", properties: {} }, run: async (): Promise<string> => "hello",
}];`;

/** The median of three whole processes, in milliseconds. */
async function timeNode({ model, baseUrl, folder }: Bench, args: string[], variables = {}): Promise<number> {
  const env = { ...process.env, OPENAI_BASE_URL: baseUrl, SKILLGATE_MODEL: "bench", ...variables };
  const times = await inTurn([1, 2, 3], async () => {
    model.expect();
    const startedAt = performance.now();
    await promisify(execFile)(process.execPath, args, { env, cwd: folder, maxBuffer: 1e8 });
    return performance.now() - startedAt;
  });
  return median(times);
}

export async function commands(bench: Bench): Promise<string> {
  const sizes = [3, 1000, 10_000];
  const lines = {
    "`node -e 0`, for comparison": ["-e", "0"],
    "`--help`": [main, "--help"],
    "`list`": [main, "list"],
    "`run`, an answer": [main, "run", "Help me plan the next release."],
    "`run`, loading a skill by `/name`": [main, "run", "/greeter Say hello."],
    "`call`, a local tool": [main, "call", "greeter", "echo", "{}"],
    "`call`, a sandboxed command": [main, "call", "greeter", "run_command", '{"command":"echo hello"}'],
  };
  const columns = await inTurn(sizes, (size) => {
    const greeter = { name: "greeter", description: "Greets people.", body: "Call echo." };
    const others = draw(bench.set, size - 1).map((skill) => ({ ...skill, tool: undefined }));
    const skills = join(writeSkills(bench.folder, [greeter, ...others]), "skills");
    writeFileSync(join(skills, "greeter", "tools.ts"), localTool);
    mkdirSync(join(skills, "greeter", "scripts"));
    writeFileSync(join(skills, "greeter", "scripts", "hello.sh"), "echo hello\n");
    return inTurn(Object.values(lines), (args) => timeNode(bench, args, { SKILLGATE_SKILLS: skills }));
  });
  return tableOf(
    ["Whole process (ms)", ...sizes.map((size) => `${size.toLocaleString("en")} skills`)],
    Object.keys(lines).map((label, line) => [label, ...columns.map((column) => column[line] as number)]),
  );
}

/** How one thread's cost grows with its length. */
export async function growth(bench: Bench): Promise<string> {
  const { skills, tasks } = drawTasks(bench.set, 3, 1);
  const root = writeSkills(bench.folder, skills);
  const times: number[] = [];
  const rows = await withAgent({ contender: "skillgate", root, baseUrl: bench.baseUrl }, (agent) =>
    inTurn([50, 250, 500, 1000], async (turns) => {
      while (times.length < turns) {
        const { text, work } = steadyTurn(tasks[0] as { text: string; skill: Skill }, times.length);
        bench.model.expect(work);
        const startedAt = performance.now();
        await agent.turn("t", text);
        times.push(performance.now() - startedAt - bench.model.busyMilliseconds);
      }
      const kilobytes = agent.storedBytes() / 1000;
      const resumed = await timeNode(bench, [main, "run", "--thread", "t", "Go on."], {
        SKILLGATE_SKILLS: join(root, "skills"),
        SKILLGATE_HOME: agent.home,
      });
      return [turns, kilobytes, kilobytes / turns, median(times.slice(-20)), resumed];
    }),
  );
  return tableOf(
    ["Turns", "Stored (kB)", "kB a turn", "A turn, warm (ms)", "`run --thread`, whole process (ms)"],
    rows,
  );
}
