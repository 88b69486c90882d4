import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

// Each test file gets an empty home and working folder, none of the developer's keys, and no way to a real service.
const root = realpathSync(mkdtempSync(join(tmpdir(), "skillgate-test-")));
const startedIn = process.cwd();
for (const folder of ["home", "work"]) mkdirSync(join(root, folder));
for (const name of Object.keys(process.env)) {
  if (/^(OPENAI|SKILLGATE(?!_TEST)|AMAP|RAILWAY|OPEN_METEO|LANGSMITH|LANGCHAIN|XDG)_/.test(name)) {
    delete process.env[name];
  }
}
const closedPort = "http://127.0.0.1:9";
Object.assign(process.env, {
  REAL_HOME: process.env.REAL_HOME ?? process.env.HOME ?? process.env.USERPROFILE,
  TEST_ROOT: root,
  HOME: join(root, "home"),
  USERPROFILE: join(root, "home"),
  SKILLGATE_HOME: join(root, "home", "skillgate"),
  AMAP_MCP_URL: closedPort,
  OPEN_METEO_URL: closedPort,
  OPEN_METEO_GEOCODING_URL: closedPort,
  SKILLGATE_EMBEDDINGS: "off",
  MODEL_ENDPOINT: closedPort,
  LANGGRAPH_CLI_NO_ANALYTICS: "1",
  LANGSMITH_TRACING: "false",
});
process.chdir(join(root, "work"));

afterAll(() => {
  process.chdir(startedIn);
  rmSync(root, { recursive: true, force: true, maxRetries: 3 });
});
