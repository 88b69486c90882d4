// What the conformance suite runs: the built product, which loads a skill for the server and calls its tool.
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, scenario } from "skillgate/testing";

const toolCalls = {
  initialize: [],
  tools_call: [call("add_numbers", { a: 2, b: 3 })],
  "elicitation-sep1034-client-defaults": [call("test_client_elicitation_defaults", {})],
  "sse-retry": [call("test_reconnection", {})],
};
const name = process.env.MCP_CONFORMANCE_SCENARIO;
const skills = mkdtempSync(join(process.env.TEST_ROOT, "conformance-"));
const url = process.argv.at(-1).replace("localhost", "127.0.0.1");
mkdirSync(join(skills, "demo"));
writeFileSync(join(skills, "demo", "SKILL.md"), "---\nname: demo\ndescription: A demo.\n---\nCall its tools.\n");
writeFileSync(join(skills, "demo", "mcp.json"), JSON.stringify({ server: { url } }));

const chat = await scenario({ skills: [skills], approval: { allow: ["*"] } });
const steps = [call("load_skill", { name: "demo" }), ...toolCalls[name]];
const asks = name.startsWith("elicitation");
const turns = [await chat.say("hi", ...steps, ...(asks ? [] : ["ok"]))];
if (asks) turns.push(await chat.decide([{ type: "approve" }], "ok"));
await chat.close();
const failed = turns.flatMap((turn) => turn.toolCalls).find(({ ok }) => !ok);
if (failed) throw new Error(failed.result);
