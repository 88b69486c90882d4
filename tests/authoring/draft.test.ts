import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { tool } from "@langchain/core/tools";
import fc from "fast-check";
import { createSkillAgent } from "skillgate";
import { scriptedModel } from "skillgate/testing";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { runTurn } from "../../src/adapters/graph/turn.js";
import { ThreadSecrets } from "../../src/authoring/draft/thread-secrets.js";
import { Secrets } from "../../src/telemetry/secrets.js";
import { demoSkill, lookTool, payTool } from "../support/demo-skill.js";
import { startEndpoint } from "../support/endpoint.js";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";
import { runCommand } from "../support/run-command.js";
import { everythingServer } from "../support/servers.js";

const call = (name, args = {}) => ({ calls: [{ name, args }] });
const load = (name) => call("load_skill", { name });
const wording = (name = "Look Around", description = "Surveys a room. Use when the user wants a survey.") =>
  `Name: ${name}\nDescription: ${description}\nInstructions:\n1. Call look.\n2. 用中文回答。`;
const read = (...path) => readFileSync(join(...path), "utf8");
const caseOf = (path) => JSON.parse(read(path, "evals", "evals.json")).evals[0];

let home;
beforeEach(() => {
  home = tempFolder();
});

/** Stores the thread "t" in the terminal's store, approving every call unless told otherwise. */
async function talk(folder, prompts, replies, { waits = false, tools } = {}) {
  const agent = await createSkillAgent({ home, skills: [folder], model: scriptedModel(replies), tools });
  const decide = async ({ actionRequests }) => (waits ? undefined : actionRequests.map(() => ({ type: "approve" })));
  try {
    for (const prompt of prompts) await runTurn(agent, { thread: "t", prompt, decide });
  } finally {
    await agent.close();
  }
}

async function skillgate(folder, args, replies = [], { env, ...limits } = {}) {
  const endpoint = await startEndpoint(replies, limits);
  onTestFinished(endpoint.close);
  const result = await runCommand(["--skills", folder, ...args], {
    env: { ...endpoint.env, SKILLGATE_HOME: home, ...env },
  });
  return Object.assign(result, { endpoint });
}
const draft = (folder, replies, options) => skillgate(folder, ["draft", "--thread", "t", "--json"], replies, options);

async function plainThread() {
  const { folder } = demoSkill(lookTool);
  await talk(folder, ["Look around"], [load("demo"), call("look"), "One thing."]);
  return folder;
}

test("a draft is valid and inactive, and once moved in it unlocks the tools that the thread used", async () => {
  writeFiles(home, { "skillgate.yaml": { mcpServers: { everything: everythingServer } } });
  const { folder } = demoSkill(`${lookTool}, ${payTool}`, {
    files: {
      "relay/SKILL.md": skillFile("relay", undefined, "metadata:\n  include_tools: everything crm run_command"),
      "notes/SKILL.md": skillFile("notes"),
      "notes/references/a.md": "A note.",
      // Loaded first, so that demo's look is demo_look in the thread.
      "idle/SKILL.md": skillFile("idle"),
      "idle/tools.ts": `export default [${lookTool}];`,
    },
  });
  const crm = tool(() => "a customer", { name: "crm", description: "Finds one.", schema: z.object({}) });
  const first = [load("demo"), call("demo_look"), call("demo_look"), call("pay"), "One thing."];
  const second = [load("relay"), load("notes"), call("echo", { message: "hi" }), call("crm")];
  const third = [
    call("write_file", { path: "a.txt", content: "a" }),
    call("read_file", { path: "skills/notes/references/a.md" }),
  ];
  await talk(folder, ["/idle 看看四周", "Tell the customer"], [...first, ...second, ...third, "Told."], {
    tools: [crm],
  });

  const { json, endpoint } = await draft(folder, [wording()]);
  const tools = ["look", "echo", "crm", "write_file", "read_file"];
  expect(json).toEqual({ name: "look-around", path: join(home, "drafts", "look-around"), tools, warnings: [] });
  expect(endpoint.requests[0]).not.toHaveProperty("tool_choice");
  expect(read(json.path, "SKILL.md")).toContain(
    "dependencies: demo notes\n  include_tools: everything crm write_file\n",
  );
  expect(caseOf(json.path)).toEqual({
    id: 1,
    kind: "standard",
    prompt: "看看四周",
    turns: [{ prompt: "Tell the customer" }],
    expected_output: "Told.",
    should_trigger: true,
    expect_tools: tools,
    assertions: [],
  });
  expect((await skillgate(folder, ["list"])).stdout).not.toContain("look-around");

  renameSync(json.path, join(folder, json.name));
  const { diagnostics } = (await skillgate(folder, ["validate", "--json"])).json;
  expect(diagnostics.filter(({ path }) => path.includes(json.name))).toEqual([]);
  const run = await skillgate(folder, ["run", "Survey", "--json"], [load(json.name), call("look"), "Done."]);
  const [before, after] = run.endpoint.requests.map((request) => request.tools.map((one) => one.function.name));
  expect(before).toEqual(["load_skill"]);
  expect(after).toEqual(expect.arrayContaining(["look", "echo", "write_file", "run_command", "read_file"]));
  expect(run.json.toolCalls.at(-1)).toEqual({ name: "look", ok: true });
});

test("the draft's case runs under eval", async () => {
  const folder = await plainThread();
  const { json } = await draft(folder, [wording()]);
  renameSync(json.path, join(folder, json.name));
  const replies = [load(json.name), call("look"), "One thing."];
  const result = await skillgate(folder, ["eval", json.name, "--no-judge", "--json"], replies);
  expect(result.json).toMatchObject({ passed: 1, failed: 0, errored: 0 });
});

test("no secret reaches the model or the draft", async () => {
  const secrets = ["plain-words-held", "hunter2two", "Zhima!kaimen", "from-the-tool", "in-a-url-99", "swordfish"];
  const [held, english, chinese, returned, inUrl, answered] = secrets;
  const { folder } = demoSkill(
    `{ name: "look", readOnly: true, run: () => ({ apiKey: "${returned}", city: "Paris" }) }`,
  );
  await talk(
    folder,
    [`Use ${held}. My password is ${english}. 数据库密码是${chinese}，见 mysql://root:${inUrl}@db/shop`, answered],
    [load("demo"), call("look"), "And the other password?", `I used ${secrets.join(" and ")} in Paris.`],
  );
  const reply = `${wording(`a ${english}`, `Use when ${returned}.`)} ${secrets.join(" ")}`;
  const { json, endpoint } = await draft(folder, [reply], { env: { SHOP_TOKEN: held } });
  const written = [json.name, read(json.path, "SKILL.md"), read(json.path, "evals", "evals.json")].join();
  for (const text of [JSON.stringify(endpoint.requests), written]) {
    for (const secret of secrets) expect(text).not.toContain(secret);
    expect(text).toContain("Paris");
  }
  expect(json.warnings.join()).toContain("[redacted] in SKILL.md");
});

function hide(text) {
  const secrets = new ThreadSecrets(new Secrets());
  secrets.learn(text);
  return secrets.redact(text);
}

test.each([
  ["PIN: § please", "4821"],
  ['password = "§" ok', "correct horse battery"],
  ["the password for the shop database is § thanks", "tigerlily"],
  ["**Password:** § ok", "tigerlily"],
  ["密码：§，谢谢", "芝麻开门"],
  ["密码§然后登录", "abc12345"],
  ["我的高德key是§。", "a1b2c3d4"],
  ['{"body":"{\\"db_password\\":\\"§\\"}"}', "tigerlily"],
  ['{"api_keys":["§"]}', "tigerlily"],
  ['{"authorization":"§"}', "tigerlily"],
  ["Cookie: §\nHost: a", "a=1; session=tigerlily"],
  ["密码\u3000§", "tiger123"],
  ["setx OPENAI_API_KEY §", "tigerlily"],
  ["AMAP_KEY=§ ok", "tigerlily"],
  ["<password>§</password>", "tigerlily"],
  ["sshpass -p § ssh", "tigerlily"],
  ["DB_PASS=§ npm start", "a&b;c"],
  ["Authorization: Bearer § ok", "abc.def-ghi"],
  ["redis://:§@cache:6379", "p@ss/word"],
  ["https://example.com/v1?ak=§&city=1", "tigerlily"],
  ["mysql -u root -p§ shop", "tigerlily"],
  ["curl -u ann:§ example.com", "tigerlily"],
  ["use § now", `sk-proj-${"abcd".repeat(5)}`],
  ["用§查", "0f1e2d3c".repeat(4)],
  ["use § now", "aB3dE/gH1J".repeat(4)],
  ["use § now", "eyJhbGciOiJub25lIn0.e30.c2ln"],
  ["a\n§\nb", "-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----"],
])("hides the secret in %j", (template, secret) => {
  expect(hide(template.replace("§", secret))).toBe(template.replace("§", "[redacted]"));
});

test.each([
  "A password is required. The key is to pass the test.",
  "Sort with sort_key=customer, as authorization: required says",
  "密码是什么？明天 G1234 次 08:00 从北京出发",
  "Sum quarterly_report_2024_final.xlsx with maps_direction_transit_integrated",
  '{"key":"city","max_tokens":100,"location":"116.397428,39.90923"}',
  "https://example.com:8080/docs/getting-started/installation/windows/2024?user=a@b.cn",
])("leaves %j alone", (text) => {
  expect(hide(text)).toBe(text);
});

test("each of a list of keys is hidden wherever it comes again", () => {
  expect(hide('passwords: ["tigerlily", "swordfish"], so swordfish')).not.toMatch(/tigerlily|swordfish/);
});

test("a labelled password is hidden wherever it comes again", () => {
  const labels = fc.constantFrom("password: ", "my password is ", "密码是", "密码：", "API_KEY=", "token = ");
  fc.assert(
    fc.property(labels, fc.stringMatching(/^[A-Z][\w!#%&*+@^-]{6,20}\d$/), (label, secret) => {
      expect(hide(`Log in with ${secret} (${label}${secret} )`)).toBe(`Log in with [redacted] (${label}[redacted] )`);
    }),
    { seed: 8 },
  );
});

test("the model's name stays in the drafts folder and replaces nothing, and overlap is named", async () => {
  const folder = await plainThread();
  const description = "Surveys rooms, halls and gardens --- quickly. Use when: a #survey is due.";
  writeFiles(folder, { "survey/SKILL.md": `---\nname: survey\ndescription: "${description}"\n---\nSurvey.` });
  writeFiles(home, { "drafts/demo-2/SKILL.md": "Mine." });
  const { stdout } = await skillgate(folder, ["draft", "--thread", "t"], [wording("../..\\Demo", description)]);
  expect(readdirSync(join(home, "drafts"))).toEqual(["demo-2", "demo-3"]);
  expect(stdout).toContain('It overlaps with "survey"');
  expect(stdout).toContain(`move the folder to ${join(folder, "demo-3")}`);
  expect((await skillgate(folder, ["validate", join(home, "drafts", "demo-3")])).stdout).toContain(
    "0 errors, 0 warnings",
  );

  const named = (name) => skillgate(folder, ["draft", "--thread", "t", "--name", name], [wording()]);
  expect(await named("demo-2")).toMatchObject({ status: 1, stderr: expect.stringContaining("already exists") });
  expect(await named("../out")).toMatchObject({ status: 2, endpoint: { requests: [] } });
  expect((await named("巡视")).stdout).toContain(join(home, "drafts", "巡视"));
  expect(read(home, "drafts", "demo-2", "SKILL.md")).toBe("Mine.");
});

test("replies in other forms are read; an unusable one gets one more try", async () => {
  const folder = await plainThread();
  const failed = await draft(folder, ["Sure!", "Name: look"]);
  expect(failed).toMatchObject({ status: 1, stderr: expect.stringContaining("lacked: description, instructions") });
  expect(existsSync(join(home, "drafts"))).toBe(false);

  const description = "Surveys. Use when asked.";
  const forms = [
    [{ status: 503 }, "Sure!", `**名称：** a\n\n**描述：** ${description}\n\n## 步骤\n1. Look.`],
    [`Here it is:\n\`\`\`json\n${JSON.stringify({ name: "b", description, instructions: "1. Look." })}\n\`\`\``],
    [`<think>Name: no</think>---\nname: c\ndescription: >\n  ${description}\nallowed-tools: pay\n---\n1. Look.`],
  ];
  for (const [index, replies] of forms.entries()) {
    const { json } = await draft(folder, replies);
    expect(read(json.path, "SKILL.md")).toBe(
      `---\nname: ${"abc"[index]}\ndescription: ${description}\nmetadata:\n  version: 0.1.0\n  dependencies: demo\n---\n\n1. Look.\n\n## Tools\n\n- \`look\`\n`,
    );
  }
});

test("a long thread fits a window that is smaller than thought", async () => {
  const { folder } = demoSkill(lookTool);
  const prompts = Array.from({ length: 30 }, (_, turn) => `第${turn}问：${"请仔细看看四周。".repeat(40)}`);
  await talk(
    folder,
    prompts,
    prompts.map(() => "好的。"),
  );
  const { json, endpoint } = await draft(folder, [wording()], { contextTokens: 2000 });
  expect(endpoint.overflows.length).toBeGreaterThan(0);
  expect(endpoint.requests[0].messages[1].content).toMatch(/第0问.*第29问/s);
  expect(json.warnings).toEqual(["The eval case has the first 10 of 30 turns."]);
});

test("a skill that is gone or broken is named, and a description gains the trigger that it lacks", async () => {
  const folder = await plainThread();
  expect((await draft(tempFolder(), [wording()])).json.warnings[0]).toContain('loaded "demo", which is not among');
  writeFiles(folder, { "demo/tools.ts": 'throw new Error("broken");' });
  const { json } = await draft(folder, [wording("survey", "Surveys.")]);
  expect(read(json.path, "SKILL.md")).toContain("Surveys. Use when asked something like: Look around");
  expect(json.warnings[0]).toMatch(/"demo" could not be listed.*broken/);
  expect(read(json.path, "SKILL.md")).toContain("dependencies: demo");
});

test.each([
  ['no thread "t"', async () => {}],
  ["is empty", (folder) => talk(folder, [" "], ["Yes?"])],
  [
    "waiting for approval",
    (folder) => talk(folder, ["Pay"], [load("demo"), call("pay", { to: "Ann" })], { waits: true }),
  ],
  ["still running, or failed", (folder) => expect(talk(folder, ["Pay"], [])).rejects.toThrow()],
])("refuses a thread: %s", async (message, prepare) => {
  const { folder } = demoSkill(payTool);
  await prepare(folder);
  expect(await draft(folder)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(message),
    endpoint: { requests: [] },
  });
});
