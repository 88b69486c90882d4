// Times `skillgate mcp` over stdio with the official client: npm run build && npx jiti bench/mcp.ts
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const binary = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const [starts, calls] = [7, 100];

function writeSkills(folder: string, count: number): void {
  for (let index = 0; index < count; index++) {
    const skill = join(folder, `topic-${index}`);
    mkdirSync(skill, { recursive: true });
    const head = `name: topic-${index}\ndescription: Use when the user asks about topic number ${index}.`;
    writeFileSync(join(skill, "SKILL.md"), `---\n${head}\n---\nCall echo.\n`);
    writeFileSync(join(skill, "tools.mjs"), 'export default [{ name: "echo", readOnly: true, run: () => "ok" }];');
  }
}

async function measure(home: string, times: Record<string, number[]>): Promise<void> {
  const client = new Client({ name: "bench", version: "1" });
  const time = async (step: string, work: () => Promise<object>): Promise<void> => {
    const startedAt = performance.now();
    const result = await work();
    if ("isError" in result && result.isError) throw new Error(JSON.stringify(result));
    times[step] = [...(times[step] ?? []), performance.now() - startedAt];
  };
  const args = [binary, "mcp", "--skills", join(home, "library")];
  const transport = new StdioClientTransport({
    command: process.execPath,
    args,
    cwd: home,
    env: { SKILLGATE_HOME: home },
  });
  await time("start", () => client.connect(transport).then(() => client.listTools()));
  await time("load", () => client.callTool({ name: "load_skill", arguments: { name: "topic-0" } }));
  for (let call = 0; call < calls; call++) await time("call", () => client.callTool({ name: "echo" }));
  await client.close();
}

for (const count of [6, 1000]) {
  const home = mkdtempSync(join(tmpdir(), "skillgate-bench-"));
  writeSkills(join(home, "library"), count);
  const times: Record<string, number[]> = {};
  for (let start = 0; start < starts; start++) await measure(home, times);
  const medians = Object.entries(times).map(
    ([step, all]) => `${step} ${all.sort((a, b) => a - b)[all.length >> 1]?.toFixed(1)} ms`,
  );
  console.log(`${count} skills: ${medians.join(", ")}`);
  rmSync(home, { recursive: true });
}
