import { cpSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { format } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { startEndpoint } from "../support/endpoint.js";
import { repository, skillFile, tempFolder } from "../support/files.js";
import { initdb, startPostgres } from "../support/postgres.js";
import { lacks } from "../support/programs.js";
import { startReplica } from "../support/replica.js";
import { runCommand } from "../support/run-command.js";
import { startAmap } from "../support/stand-ins/amap.js";
import { startOpenMeteo } from "../support/stand-ins/open-meteo.js";
import { serveMcp } from "../support/stand-ins/serve-mcp.js";
import { useStandIn } from "../support/stand-ins/use-stand-in.js";

const examples = join(repository, "docs", "examples");
const calling = (name, args) => ({ calls: [{ name, args }] });

/** Runs a program of docs/examples, and gives what it printed. */
async function run(file) {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  try {
    await import(join(examples, file));
    return log.mock.calls.map((args) => format(...args)).join("\n");
  } finally {
    log.mockRestore();
  }
}

test.each(["agent.ts", "middleware.ts"])("%s loads a skill and calls its tool", async (file) => {
  await useStandIn(startOpenMeteo);
  const replies = [calling("load_skill", { name: "weather-query" }), calling("weather_query", { city: "北京" }), "晴"];
  const { requests } = await useStandIn(() => startEndpoint(replies));
  expect(await run(file)).toBe("[ 'weather-query' ] 晴");
  expect(requests[2].messages.at(-1).content).toContain("21.5");
});

test("the search example finds the weather skill", async () => {
  expect(await run("search.ts")).toMatch(/^\[\s+'weather-query'/);
});

test("the composite tool joins two skills' results", async () => {
  await useStandIn(startOpenMeteo);
  await useStandIn(startAmap);
  const skills = ["--skills", join(repository, "skills"), "--skills", join(examples, "composite")];
  const { json } = await runCommand(["call", "city-brief", "city_brief", '{"city":"北京"}', "--json", ...skills]);
  expect(json).toMatchObject({ weather: { place: expect.stringContaining("北京") } });
  expect(json.geo.results[0].location).toBe("116.407387,39.904179");
});

test.skipIf(lacks(initdb))("the API clients stream a run, and pass on a credential", { tags: "database" }, async () => {
  const database = await startPostgres();
  onTestFinished(database.close);
  const endpoint = await useStandIn(() => startEndpoint(["Sunny.", "Nobody."]));
  const logins = new Set();
  const tools = { customers: { description: "Lists them.", run: () => [] } };
  const crm = await serveMcp("crm", tools, (request) => void logins.add(request.headers.get("authorization")));
  onTestFinished(crm.close);
  const skills = tempFolder({
    "crm/SKILL.md": skillFile("crm"),
    "crm/mcp.json": { crm: { url: crm.url, headers: { Authorization: "Bearer ${user.CRM_TOKEN}" } } },
  });
  const replica = await startReplica({
    ...endpoint.env,
    DATABASE_URL: database.url,
    SKILLGATE_API_KEYS: "ann:ann-key",
    SKILLGATE_SECRET: "a secret of the replicas",
    SKILLGATE_SKILLS: skills,
  });
  onTestFinished(() => replica.close());
  vi.stubEnv("API_URL", replica.url).stubEnv("API_KEY", "ann-key").stubEnv("CRM_TOKEN", "ann-token");

  expect(await run("api-client.ts")).toContain("event: 'messages'");
  expect(await run("api-credential.ts")).toContain("Nobody.");
  expect(logins).toEqual(new Set(["Bearer ann-token"]));
});

/** Does as the notes skill says, and as a judge passes everything. */
function notesModel({ messages, tools }) {
  const { role, content } = messages.at(-1);
  if (!tools) return JSON.stringify({ verdicts: [{ id: 1, passed: true, reason: "A stand-in passes it." }] });
  if (role === "user") return content.includes("chord") ? "C, E and G." : calling("load_skill", { name: "notes" });
  const last = messages.findLast(({ tool_calls }) => tool_calls).tool_calls[0].function.name;
  if (last === "load_skill") return calling("list_directory", { path: "." });
  if (last === "list_directory") return calling("read_text_file", { path: "team.md" });
  return content.includes("304") ? "In room 304 (team.md)." : "I could not read team.md.";
}

test("each skillgate command of the tutorial works, in its order", { timeout: 180_000 }, async () => {
  const cwd = tempFolder({ "package.json": { type: "module" } });
  // With the server among the project's packages, npx downloads nothing.
  symlinkSync(join(repository, "node_modules"), join(cwd, "node_modules"), "junction");
  const { env } = await useStandIn(() => startEndpoint(notesModel));
  const page = readFileSync(join(repository, "docs", "tutorial.md"), "utf8");
  const printed = {};
  for (const line of page.match(/(?<=^npx skillgate ).+/gm)) {
    const args = line.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', ""));
    const { status, stdout, stderr } = await runCommand(args, { cwd, env });
    expect(status, `${line}\n${stdout}${stderr}`).toBe(0);
    printed[args[0]] = stdout;
    if (args[0] !== "new") continue;
    cpSync(join(examples, "tutorial"), cwd, { recursive: true });
    rmSync(join(cwd, "skills", "notes", "evals", "recording.json"));
  }
  expect(printed.call).toMatch(/Allowed directories:\s+\S.*notes/);
  expect(printed.run).toContain("In room 304");
  expect(printed.trace).toContain("read_text_file");
  expect(printed.eval).toContain("3 passed");
});
