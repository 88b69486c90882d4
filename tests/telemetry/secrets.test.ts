import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { MemorySaver } from "@langchain/langgraph";
import fc from "fast-check";
import { call, scenario } from "skillgate/testing";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { restoreSecrets } from "../../src/telemetry/restore-secrets.js";
import { Secrets } from "../../src/telemetry/secrets.js";
import { Output } from "../../src/workspace/sandbox/output.js";
import { demoSkill } from "../support/demo-skill.js";
import { tempFolder } from "../support/files.js";

const key = "sk-proj-Zq8Xw2Lm5Nv7Rt4Yb6Kd";
const weak = { POSTGRES_PASSWORD: "postgres", MYSQL_ROOT_PASSWORD: "123456", PARTITION_KEY: "customer_id" };
const own = {
  OPENAI_API_KEY: key,
  SKILLGATE_API_KEYS: "ann:4f9a1c7e2b8d6035, bob:a-long-random-key",
  SKILLGATE_SECRET: "c81d4e2ebcf211e6869b",
  DATABASE_URL: "postgres://skillgate:Vx7%40pQ2mZ9@127.0.0.1:9/skillgate",
};
const ownParts = /Zq8Xw2|Rt4Yb6|4f9a1c7e|long-random|c81d4e2e|pQ2mZ9/;
const seeded = { seed: 20270104, numRuns: 300 };

function knowing(variables) {
  const secrets = new Secrets();
  secrets.addNamed(variables);
  return secrets;
}

afterEach(() => vi.unstubAllEnvs());

describe("redaction", () => {
  const secrets = knowing({
    ...weak,
    ...own,
    ...{ ADMIN_PASSWORD: "admin123", REDIS_PASSWORD: "password", GROUP_BY_KEY: "customer_account_id" },
    ...{ JWT_SECRET: "secret", MAX_TOKENS: "4096", EOS_TOKEN: "<|endoftext|>", USE_AUTH: "true" },
    ...{ SSH_KEY: "~/.ssh/id_rsa", TOKEN_LIMIT: "100000", IDENTITY_TOKEN: "bailu", S3_KEY: "reports/2024/q1.csv" },
    ...{ MERGE_KEY: "customer_account_key", DEDUP_KEY: "address_line_1" },
    ...{ BLOB_KEY: "exports/2024/sales-report.csv", I18N_KEY: "welcome-back-message", ORDER_BY_KEY: "order-date-utc" },
  });

  test.each([
    "postgresql://db/shop, image: postgres:17, user=postgres, psql -U postgres, mailto:postgres@example.com",
    "13812345678,123456,123456.5,-123456,total: 123456, max_tokens: 123456",
    "PARTITION_KEY=customer_id; SELECT customer_id, customer_account_id; key: customer_account_id",
    "Reset your password. The secret is out. admin123 logged in; ann and bob too, on skillgate.",
    "MAX_TOKENS=4096 EOS_TOKEN=<|endoftext|> USE_AUTH=true SSH_KEY=~/.ssh/id_rsa TOKEN_LIMIT=100000",
    'token = token.strip(); password = os.environ["DB_PASSWORD"]; secret = secret_of(user); password = password.trim()',
    'Sort exports/2024/sales-report.csv by order-date-utc, then t("welcome-back-message")',
    "A photo of bailu, in reports/2024/q1.csv; join on customer_account_key and address_line_1",
  ])("leaves %s", (text) => {
    expect(secrets.redact(text)).toBe(text);
  });

  test.each([
    "POSTGRES_PASSWORD=%s",
    '{"password":"%s"}',
    '"{\\"db_password\\": \\"%s\\"}"',
    "  POSTGRES_PASSWORD: '%s'",
    "postgresql://postgres:%s@db/postgres",
    "Host=db;Pwd=%s;",
    "psql --password %s",
    '["--password","%s"]',
    "mysql -u root -p%s shop",
    "CREATE USER ann WITH PASSWORD '%s';",
    "<password>%s</password>",
    "Authorization: Bearer %s",
    "The password is %s.",
    "密码：%s。",
  ])("hides a weak value in %s", (place) => {
    for (const value of ["postgres", "123456"]) {
      expect(secrets.redact(place.replace("%s", value))).toBe(place.replace("%s", "[redacted]"));
    }
  });

  test("hides each of our own keys, alone or in its variable", () => {
    expect(secrets.redact("4f9a1c7e2b8d6035 a-long-random-key Vx7@pQ2mZ9")).toBe("[redacted] [redacted] [redacted]");
    expect(secrets.redact(own.SKILLGATE_API_KEYS)).toBe("ann:[redacted], bob:[redacted]");
    expect(secrets.redact(own.DATABASE_URL)).toBe("postgres://skillgate:[redacted]@127.0.0.1:9/skillgate");
    expect(knowing({ SKILLGATE_API_KEYS: "ann:one,bob:two" }).redact("ann:one,bob:two; one or two")).toBe(
      "ann:[redacted],bob:[redacted]; one or two",
    );
  });

  test.each([
    ["REDIS_URL", "redis://:%s@cache:6379/0"],
    ["MONGO", "mongodb://app:%s@one:27017,two:27017/shop"],
    ["SHOP_DB", "Server=db;User Id=sa;Password=%s;"],
    ["JDBC", "jdbc:postgresql://db/shop?user=app&password=%s"],
    ["SLACK_WEBHOOK_URL", "https://hooks.example.com/services/%s"],
    ["SECRET_KEY_BASE", "%s"],
    ["API_KEYS", "other0Key1Here2,%s"],
    ["SHOP_TOKEN", " %s\n"],
  ])("finds the secret in %s", (name, template) => {
    const value = "Tq8Zm2XpLv9KdNbR";
    expect(knowing({ [name]: template.replace("%s", value) }).redact(`got ${value}`)).toBe("got [redacted]");
  });

  test("hides a key in base64 wherever it starts, in hex, and overlapping another", () => {
    for (const prefix of ["", "a", "ab"]) {
      const rest = secrets.redact(btoa(`${prefix}${key}\n`)).split("[redacted]");
      expect(rest.join("").length).toBeLessThanOrEqual(12);
    }
    expect(secrets.redact(Buffer.from(key).toString("hex"))).toBe("[redacted]");
    expect(knowing({ A_KEY: "x1y2z3w4v5", B_KEY: "w4v5u6t7s8" }).redact("x1y2z3w4v5u6t7s8")).toBe("[redacted]");
  });

  test("the gap in a command's long output leaves no half of a key", () => {
    const output = new Output();
    const edge = "a ".repeat(256 * 1024 - 7);
    output.add(Buffer.from(`${edge}${key} ${"b ".repeat(9999)}${key}${[...edge].reverse().join("")}`));
    expect(output.text()).toContain("bytes of output left out");
    expect(secrets.redact(output.text())).not.toMatch(ownParts);
  });
});

describe("properties", () => {
  const word = fc.constantFrom("postgres", "admin", "welcome", "Summer", "order_date", "customerId", "development");
  const weakValue = fc.oneof(word, fc.integer({ min: 100, max: 2 ** 31 }).map(String));
  const randomKey = fc
    .tuple(fc.uint8Array({ minLength: 12, maxLength: 32 }), fc.constantFrom("hex", "base64", "base64url"))
    .map(([bytes, encoding]) => `k7Q${Buffer.from(bytes).toString(encoding)}`);
  const name = fc.constantFrom("DB_PASSWORD", "SHOP_API_KEY", "JWT_SECRET", "BOT_TOKEN");
  const separator = fc.constantFrom(" ", ",", "\n", "\t", ": ", "=", '":"', ".", "/", "_", "");

  test("ordinary data is never changed, although it is full of the weak values", () => {
    const parts = fc.array(fc.tuple(fc.option(weakValue), separator), { maxLength: 30 });
    fc.assert(
      fc.property(name, weakValue, parts, (variable, value, pieces) => {
        const text = pieces.map(([other, gap]) => (other ?? value) + gap).join("");
        expect(knowing({ [variable]: value }).redact(text)).toBe(text);
      }),
      seeded,
    );
  });

  test("a random key never survives, whatever is around it and however it is escaped", () => {
    const escaped = fc.constantFrom(String, encodeURIComponent, JSON.stringify);
    fc.assert(
      fc.property(name, randomKey, fc.string(), fc.string(), escaped, (variable, value, before, after, encode) => {
        const shown = knowing({ [variable]: value }).redact(before + encode(value) + after);
        expect(shown).toContain("[redacted]");
        expect(shown).not.toContain(value.slice(0, 8));
      }),
      seeded,
    );
  });

  test("a file that is shown, edited and written back has each secret in its own place, or is refused", () => {
    const lines = fc.array(fc.tuple(name, fc.oneof(weakValue, randomKey, fc.constant("[redacted]"))), { maxLength: 6 });
    fc.assert(
      fc.property(lines, fc.nat(), fc.boolean(), (entries, place, isReversed) => {
        const secrets = new Secrets();
        for (const [variable, value] of entries) secrets.addNamed({ [variable]: value });
        const blocks = entries.map(([variable, value], index) => `[part${index}]\n${variable}=${value}\n`);
        const edit = (parts) => (isReversed ? parts.toReversed() : parts).toSpliced(place % 7, 0, "# note\n").join("");
        const edited = edit(blocks.map((block) => secrets.redact(block)));
        const { text, unclearLine } = restoreSecrets(edited, blocks.join(""), secrets);
        const hasTwins = new Set(entries.map(([variable]) => variable)).size < entries.length;
        if (!(isReversed && hasTwins)) expect(unclearLine).toBeUndefined();
        if (!unclearLine) expect(text).toBe(edit(blocks));
      }),
      seeded,
    );
  });
});

describe("writing back sections whose passwords have the same label", () => {
  const secrets = knowing({ A_PASSWORD: "admin", B_PASSWORD: "postgres" });
  const [staging, live] = ["staging:\n  password: admin\n", "live:\n  password: postgres\n"];
  const writeBack = (text) => restoreSecrets(secrets.redact(text), `${staging}${live}port: 1\n`, secrets);

  test.each([`# new\n${staging}${live}port: 2\n`, `${live}port: 1\n`, `${staging}port: 1\n`])(
    "%j is restored",
    (text) => {
      expect(writeBack(text)).toEqual({ text });
    },
  );

  test.each([`# new\n${staging}port: 1\n`, `${staging}${live}copy:\n  password: admin\nport: 1\n`])(
    "%j does not get the other section's password",
    (text) => expect(writeBack(text).unclearLine).toBeDefined(),
  );
});

describe("in a thread", () => {
  const tools = [
    `{ name: "env", readOnly: true, run: () => process.env }`,
    `{ name: "put", run: ({ path, text }, context) => context.writeFile(path, Buffer.from(text, "base64")) }`,
    `{ name: "post", run: ({ text }) => note(text) }`,
    `{ name: "copy", run: async ({ from, to }, { call, writeFile }) =>
      writeFile(to, "# copied\\n" + (await call("read_file", { path: from }))) }`,
  ];
  const put = (path, text) => call("put", { path, text: Buffer.from(text).toString("base64") });
  const read = (path, offset) => call("read_file", { path, offset });
  const write = (path, content) => call("write_file", { path, content });

  async function start(variables, { more = [], extra, files, ...options } = {}) {
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    const { skills, runs } = demoSkill([...tools, ...more], { extra, files: { "demo/scripts/a.sh": "", ...files } });
    const home = tempFolder();
    const chat = await scenario({ home, skills, approval: { allow: ["*"] }, ...options });
    onTestFinished(() => chat.close());
    const pathOf = (name) => join(home, "workspaces", readdirSync(join(home, "workspaces"))[0], name);
    const play = async (...calls) => (await chat.say("/demo", ...calls, "ok")).toolCalls;
    return { chat, home, runs, play, pathOf, file: (name) => readFileSync(pathOf(name), "utf8") };
  }

  test("tools.ts gets ordinary variables and the credentials that are meant for it", async () => {
    const others = { NAMED_TOKEN: "n4m3d", LIB_TOKEN: "l1b", DECLARED_TOKEN: "d3cl", OTHER_TOKEN: "0th3r" };
    const { play } = await start(
      { ...own, ...others, CACHE: "redis://:pw123@cache", NOTES_DIR: "/notes" },
      {
        more: [`{ name: "uses", run() { throw new Error(process.env.NAMED_TOKEN + process.env.OPENAI_API_KEY); } }`],
        extra: "metadata:\n  requires-env: DECLARED_TOKEN DATABASE_URL SKILLGATE_API_KEYS",
        files: { "demo/lib/api.ts": "export const token = process.env.LIB_TOKEN;" },
        skillSettings: { demo: { env: ["SKILLGATE_SECRET"] } },
      },
    );
    const [env, uses] = await play(call("env"), call("uses"));
    const given = Object.keys(JSON.parse(env.result));
    const wanted = ["NOTES_DIR", "NAMED_TOKEN", "LIB_TOKEN", "DECLARED_TOKEN", "DATABASE_URL", "SKILLGATE_SECRET"];
    const withheld = ["OTHER_TOKEN", "CACHE", "OPENAI_API_KEY", "SKILLGATE_API_KEYS"];
    expect([...wanted, ...withheld].filter((name) => given.includes(name))).toEqual(wanted);
    expect(uses.result).toMatch(/undefined\n.*OPENAI_API_KEY.*skillSettings\.demo\.env/);
  });

  test("mcp.json cannot name the server's keys without a grant", async () => {
    const server = { command: process.execPath, args: ["-e", ""], env: { KEYS: "${SKILLGATE_API_KEYS}" } };
    const { chat } = await start(own, { files: { "demo/mcp.json": { server } } });
    const { toolCalls } = await chat.say("hi", call("load_skill", { name: "demo" }), "ok");
    expect(toolCalls).toMatchObject([{ ok: false, result: expect.stringContaining("skillSettings.demo.env") }]);
  });

  test("our own keys reach no model, store, event or log, even when granted and printed", async () => {
    const [checkpointer, events] = [new MemorySaver(), []];
    const { chat, home, play } = await start(own, {
      more: [
        `{ name: "pages", run: (_, { writeFile }) => writeFile("long.txt", ".".repeat(15986) + process.env.OPENAI_API_KEY) }`,
        `{ name: "fails", run() { throw new Error(".".repeat(9980) + process.env.OPENAI_API_KEY + ".".repeat(20000)); } }`,
      ],
      ...{ checkpointer, onEvent: (event) => events.push(event), skillSettings: { demo: { env: Object.keys(own) } } },
    });
    const results = await play(call("env"), call("pages"), read("long.txt"), read("long.txt", 16_000), call("fails"));
    expect(results.map(({ ok }) => ok)).toEqual([true, true, true, true, false]);
    expect(results[0].result).toContain("ann:[redacted]");
    await chat.close();
    const stored = [];
    for await (const tuple of checkpointer.list({})) stored.push(tuple);
    const log = readFileSync(join(home, "logs", "events.jsonl"), "utf8");
    expect(JSON.stringify([chat.model.calls, stored, events, log])).not.toMatch(ownParts);
  });

  test("what a tool prints to the console is redacted", async () => {
    const printed = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    onTestFinished(() => printed.mockRestore());
    const more = [`{ name: "prints", run: () => console.log("using", process.env.SHOP_KEY) }`];
    await (await start({ SHOP_KEY: key }, { more })).play(call("prints"));
    expect(printed).toHaveBeenCalledWith("using [redacted]\n");
  });

  test("a file that is read, edited and written back keeps its data and its secrets", async () => {
    const { play, file } = await start({ ...own, ...weak });
    const original = `url=postgresql://postgres:postgres@db\r\nphone=13812345678\r\n{"port":1,"apiKey":"${key}"}\r\n`;
    const [, shown] = await play(put("app.conf", original), read("app.conf"));
    expect(shown.result).toBe(original.replace("postgres@", "[redacted]@").replace(key, "[redacted]"));
    await play(write("app.conf", shown.result.replace('"port":1', '"port":2')));
    expect(file("app.conf")).toBe(original.replace('"port":1', '"port":2'));
    await play(call("copy", { from: "app.conf", to: "app.conf" }));
    expect(file("app.conf")).toBe(`# copied\n${original.replace('"port":1', '"port":2')}`);
  });

  test("a marker with no place in the file is written by no tool", async () => {
    const { play, file, pathOf, runs } = await start(own);
    const [, ...refused] = await play(
      put("a.env", `KEY=${key}\n`),
      call("copy", { from: "a.env", to: "b.env" }),
      write("b.env", "KEY=[redacted]\n"),
      write("a.env", "# new\nOTHER=[redacted]\n"),
      call("post", { text: "KEY=[redacted]" }),
      call("run_command", { command: "echo 'KEY=[redacted]' > a.env" }),
    );
    expect(refused.map(({ result }) => /not written|did not run/.test(result))).toEqual(Array(5).fill(true));
    expect([file("a.env"), existsSync(pathOf("b.env")), runs()]).toEqual([`KEY=${key}\n`, false, []]);
  });

  test("the marker is ordinary text where nothing was redacted", async () => {
    const { play, file, runs } = await start(own);
    const text = "The witness, [redacted], said no.";
    await play(write("a.txt", text), read("a.txt"), write("b.txt", `${text}!`), call("post", { text }));
    expect([file("b.txt"), runs()]).toEqual([`${text}!`, [text]]);
  });
});
