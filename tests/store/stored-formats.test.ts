import { cpSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { startEndpoint } from "../support/endpoint.js";
import { repository, tempFolder } from "../support/files.js";
import { runCommand } from "../support/run-command.js";

// A home folder as skillgate wrote it. Never write it anew: a new format gets a new folder beside it.
describe("a home folder of format 1", () => {
  let home;
  const run = (args, env) => runCommand(args, { env: { SKILLGATE_HOME: home, ...env } });
  const orders = async () => (await run(["list", "--json"])).json.skills.find(({ name }) => name === "orders");
  async function resume(args) {
    const endpoint = await startEndpoint(["好。"]);
    onTestFinished(() => endpoint.close());
    await run(["trust", "orders"]);
    return { ...(await run(["run", "--json", ...args], endpoint.env)).json, sent: endpoint.requests[0].messages };
  }

  beforeEach(() => {
    home = tempFolder();
    cpSync(join(repository, "tests", "fixtures", "format-1"), home, { recursive: true });
  });

  test("its threads are listed, and one goes on with its whole history, its skill and that skill's version", async () => {
    expect((await run(["threads", "--json"])).json.threads).toMatchObject([
      { id: "waiting", loadedSkills: ["orders"] },
      { id: "plain", title: "写一首诗", loadedSkills: [] },
      { id: "finished", title: "查订单", loadedSkills: ["orders"] },
    ]);
    const { sent } = await resume(["再查", "--thread", "finished"]);
    expect(sent.slice(1)).toMatchObject([
      { role: "user", content: "查订单" },
      { tool_calls: [{ function: { name: "load_skill" } }] },
      { role: "tool", content: expect.stringContaining("Rules of v2.") },
      { tool_calls: [{ function: { name: "find" } }], reasoning_content: "先查" },
      { role: "tool", content: "订单 7" },
      { role: "assistant", content: "找到了订单 7。" },
      { role: "user", content: "再查" },
    ]);
  });

  test("a call that waited for approval runs", async () => {
    const { toolCalls, sent } = await resume(["--thread", "waiting", "--yes"]);
    expect([toolCalls, sent.at(-1).content]).toEqual([[{ name: "cancel", ok: true }], "cancelled"]);
  });

  test("its log gives statistics and traces", async () => {
    expect((await run(["stats", "--json"])).json).toMatchObject({
      turns: 3,
      skills: [
        {
          name: "orders",
          loads: 2,
          toolCalls: 1,
          successRate: 1,
          tokens: 360,
          versions: [{ version: "2.0.0+ed09e7d8" }],
        },
      ],
      unmatched: [{ request: "写一首诗", count: 1 }],
    });
    expect((await run(["trace", "finished"])).stdout).toMatch(/查订单[\s\S]+load orders[\s\S]+订单 7/);
  });

  test("its lock file gives the current, next and previous versions, with hashes that still match", async () => {
    expect(await orders()).toMatchObject({ version: "2.0.0", rollout: { percent: 100 } });
    for (const version of ["2.0.0", "1.0.0"]) {
      expect(await run(["rollback", "orders"])).toMatchObject({ status: 0 });
      expect(await orders()).toMatchObject({ version });
    }
    expect(await run(["remove", "orders"])).toMatchObject({ status: 0 });
  });
});
