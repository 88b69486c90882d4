import { getLogger } from "@langchain/langgraph-sdk/logging";
import { expect, test, vi } from "vitest";
import { officialFetch } from "../../src/server/official-fetch.js";
import { tempFolder } from "../support/files.js";

test("the official server's routes answer after its port has closed, and its logger is winston's", async () => {
  vi.stubEnv("LOG_LEVEL", "error");
  const { startServer } = await import("@langchain/langgraph-api/server");
  const { cleanup } = await startServer({ host: "127.0.0.1", port: 0, nWorkers: 0, cwd: tempFolder(), graphs: {} });
  await cleanup();
  const response = await officialFetch()(new Request("http://127.0.0.1/ok"));
  expect(await response.json()).toEqual({ ok: true });
  expect(getLogger()).toMatchObject({ level: "error", transports: [{ stderrLevels: {} }] });
});
