import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { binary, cli } from "../support/cli.js";
import { startEndpoint } from "../support/endpoint.js";
import { startOpenMeteo } from "../support/stand-ins/open-meteo.js";
import { useStandIn } from "../support/stand-ins/use-stand-in.js";

// .ci/package points this at an installed copy; otherwise it tries the checkout from another folder.
const folder = process.env.SKILLGATE_TEST_INSTALL;
const program = folder ? join(folder, "node_modules", "skillgate", "dist", "cli", "main.js") : binary;

test("run works with the shipped skills", async () => {
  await useStandIn(startOpenMeteo);
  const endpoint = await startEndpoint([{ calls: [{ name: "weather_query", args: { city: "北京" } }] }, "晴"]);
  onTestFinished(() => endpoint.close());
  const { json } = await cli(["run", "/weather-query 北京", "--json"], { program, cwd: folder, env: endpoint.env });
  expect(json).toMatchObject({ answer: "晴", toolCalls: [{ name: "weather_query", ok: true }] });
  if (folder) expect(existsSync(join(folder, "node_modules", "node-llama-cpp"))).toBe(false);
});
