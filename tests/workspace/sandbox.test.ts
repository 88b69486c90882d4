import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { launch, runCommand, sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { cli, startCli } from "../support/cli.js";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";
import { lacks } from "../support/programs.js";

const noSandbox = process.platform === "win32" || lacks("A sandbox", (await sandboxStatus()).ok);
const isLinux = process.platform === "linux";
const home = process.env.HOME;
const secret = "canary-do-not-show";

const command = (text, options = {}) => ({
  ...{ text, workspace: tempFolder(), skills: [], privatePaths: [], network: false, env: {} },
  ...{ timeoutSeconds: 20, memoryMegabytes: 2048, signal: new AbortController().signal, ...options },
});
const run = (text, options) => runCommand(command(text, options));
const putOnPath = (...folders) => vi.stubEnv("PATH", [...folders, process.env.PATH].join(delimiter));
afterEach(() => vi.unstubAllEnvs());

function writeProgram(path, body) {
  writeFiles("/", { [path]: `#!/bin/sh\n${body}\n` });
  chmodSync(path, 0o755);
}

async function listen(...address) {
  const listener = { connections: 0 };
  const server = createServer((socket) => {
    listener.connections++;
    socket.end("greeting");
  }).listen(...address);
  await once(server, "listening");
  onTestFinished(() => server.close());
  const target = JSON.stringify(
    server.address().port ? { host: "127.0.0.1", port: server.address().port } : address[0],
  );
  listener.client = `node -e 'net.connect(${target}).on("error", (e) => console.log("failed", e.code)).pipe(process.stdout)'`;
  return listener;
}

// A background process that shows it is alive by growing a file.
const heartbeat = "(while :; do echo . >> beat; sleep 0.02; done) >/dev/null 2>&1 & until [ -s beat ]; do :; done";
async function isBeating(workspace) {
  const before = statSync(join(workspace, "beat")).size;
  await sleep(200);
  return statSync(join(workspace, "beat")).size > before;
}
const started = (workspace) => vi.waitUntil(() => existsSync(join(workspace, "beat")), 15_000);

describe.skipIf(noSandbox)("a command in the sandbox", () => {
  test("cannot read a file outside, by path or through a link", async () => {
    const store = tempFolder({ "workspaces/mine/own.txt": "mine", "workspaces/other/file": secret });
    const files = [
      join(writeFiles(home, { ".ssh/key": secret }), ".ssh/key"),
      join(writeFiles(process.cwd(), { "notes.txt": secret }), "notes.txt"),
      join(store, "workspaces/other/file"),
    ];
    const { output } = await run(`cat own.txt ${files.join(" ")}; ln -s ${files[0]} link; cat link`, {
      workspace: join(store, "workspaces/mine"),
      privatePaths: [store],
    });
    expect(output).toMatch(/^mine/);
    expect(output.match(/No such file|not permitted/g)).toHaveLength(4);
    expect(output).not.toContain(secret);
  });

  test.skipIf(!isLinux)("has no private part of /etc, no /run and a read-only /proc", async () => {
    const { output } = await run(
      "for p in /etc/passwd /etc/shadow /etc/ssh /etc/ssl/private /etc/environment /run; do [ -e $p ] && echo $p; done; " +
        "[ -w /proc/sys/kernel/hostname ] && echo writable; grep CapEff /proc/self/status",
    );
    expect(output).toMatch(/^\/etc\/passwd\nCapEff:\s+0+\n$/);
  });

  test("cannot see an API key, in its environment or in another process's", async () => {
    vi.stubEnv("OPENAI_API_KEY", secret);
    const { output } = await run("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline", { env: { GRANTED: "yes" } });
    expect(output).toContain("GRANTED=yes");
    expect(output).not.toContain(secret);
  });

  test("writes the workspace and nowhere else", async () => {
    const [workspace, outside, programs] = [tempFolder(), tempFolder(), tempFolder()];
    const folder = tempFolder({ "SKILL.md": "text", ".env": "" });
    putOnPath(programs);
    const targets = [outside, programs, folder, "skills", "skills/demo"].map((path) => `${path}/new`);
    const { output } = await run(
      `echo 你好 > 结果.txt; for f in ${targets.join(" ")} skills/demo/SKILL.md; do (echo x > $f) 2>/dev/null && echo $f; done`,
      { workspace, skills: [{ name: "demo", folder }] },
    );
    expect(output).toBe("");
    expect(readdirSync(workspace)).toEqual(["结果.txt"]);
    expect(readFileSync(join(workspace, "结果.txt"), "utf8")).toBe("你好\n");
    expect([...readdirSync(outside), ...readdirSync(programs)]).toEqual([]);
  });

  test("has temporary and home folders that do not last", async () => {
    expect((await run('echo a > "$TMPDIR/t" && echo b > ~/h && cat "$TMPDIR/t" ~/h')).output).toBe("a\nb\n");
    expect((await run('[ -e "$TMPDIR/t" ] || [ -e ~/h ]')).status).toBe(1);
  });

  test("reaches a loopback listener only with a grant", async () => {
    const listener = await listen(0, "127.0.0.1");
    expect((await run(listener.client)).output).toMatch(/^failed/);
    expect(listener.connections).toBe(0);
    expect((await run(listener.client, { network: true })).output).toBe("greeting");
  });

  test("cannot reach a socket file, even in a PATH folder and with the network", async () => {
    const folder = tempFolder();
    putOnPath(folder);
    const listener = await listen(join(folder, "s"));
    expect((await run(listener.client, { network: true })).output).toMatch(/^failed/);
    expect(listener.connections).toBe(0);
  });

  test.each([0, 150])("sees a skill without its keys, beside %i more files", async (count) => {
    const folder = tempFolder({
      ...Object.fromEntries(Array.from({ length: count }, (_, index) => [`f${index}`, ""])),
      ...{ "mcp.json": secret, ".env": secret, ".git/config": secret, "scripts/.env": secret },
      ...{ "evals/a.json": secret, "test_cases/a.json": secret },
      "scripts/go.sh": "echo ran",
    });
    symlinkSync(".env", join(folder, "alias"));
    const { output } = await run(
      "cd skills/demo; sh scripts/go.sh; cat mcp.json .env .git/config scripts/.env alias */a.json",
      {
        skills: [{ name: "demo", folder }],
      },
    );
    expect(output).toMatch(/^ran\n/);
    expect(output).not.toContain(secret);
  });

  test("refuses to cover a person's own skills folder, and a command that is too long", async () => {
    await expect(run("true", { workspace: tempFolder({ "skills/mine": "" }) })).rejects.toThrow(/out of the way/);
    await expect(run("#".repeat(100_001))).rejects.toThrow(/longer than/);
  });
});

describe.skipIf(noSandbox)("interpreters", () => {
  test("PATH folders open their programs and nothing around them", async () => {
    const store = tempFolder({ "threads.db": secret });
    const inHome = [".local/share/keyring", ".cargo/credentials.toml", "bin/.env", "project/notes", ".netrc"];
    writeFiles(home, { ...Object.fromEntries(inHome.map((path) => [path, secret])), ".local/lib/python3.99/a": "" });
    writeFiles(process.cwd(), { ".env": secret, "node_modules/tool/data": "four\n" });
    const folders = ["bin", ".local/bin", ".cargo/bin"].map((path) => join(home, path));
    for (const [index, name] of ["one", "two", "three"].entries())
      writeProgram(join(folders[index], name), `echo ${name}`);
    writeProgram(join(process.cwd(), "node_modules/tool/cli"), `cat ${process.cwd()}/node_modules/tool/data`);
    mkdirSync("node_modules/.bin");
    symlinkSync("../tool/cli", "node_modules/.bin/four");
    writeProgram(join(home, "project/five"), "echo five");
    symlinkSync("../project/five", join(home, "bin/five"));
    putOnPath(...folders, "./node_modules/.bin", ".", home, store, process.env.TEST_ROOT);

    const files = [...inHome.map((path) => join(home, path)), join(process.cwd(), ".env"), join(store, "threads.db")];
    const { output } = await run(`one; two; three; four; five; cat ${files.join(" ")} 2>/dev/null`, {
      privatePaths: [store],
    });
    expect(output).toBe("one\ntwo\nthree\nfour\nfive\n");
  });

  test("our data stays closed inside an open folder", async () => {
    const folder = tempFolder({ "open.txt": "open", "data/other": secret, "data/mine/own": "+own" });
    putOnPath(folder);
    const { output } = await run(`cat ${folder}/open.txt own ../other 2>/dev/null`, {
      workspace: join(folder, "data/mine"),
      privatePaths: [join(folder, "data")],
    });
    expect(output).toBe("open+own");
  });

  test.each([
    ["a version manager", "shims", "versions/1/data", "versions/1/data"],
    ["nvm", "bin", "include/node/node.h", "lib/node_modules/data"],
    ["conda", "bin", "conda-meta/history", "share/data"],
    ["Homebrew", "bin", "Cellar/x", "opt/data"],
  ])("the layout of %s is opened without its settings", async (_, programs, mark, data) => {
    const top = tempFolder({ [mark]: "", [data]: "found", ".condarc": secret, "etc/npmrc": secret });
    writeProgram(join(top, programs, "tool"), `cd ${top}; cat ${data} .condarc etc/npmrc 2>/dev/null`);
    putOnPath(join(top, programs));
    expect((await run("tool")).output).toBe("found");
  });

  test.skipIf(lacks("python3"))("Python finds user packages, a venv's packages and its semaphores", async () => {
    const ask = (python, code) => execFileSync(python, ["-c", code], { encoding: "utf8" }).trim();
    writeFiles(ask("python3", "import site; print(site.getusersitepackages())"), { "mine.py": "print('user')" });
    if (ask("python3", "import site; print(site.ENABLE_USER_SITE)") === "True") {
      expect((await run("python3 -c 'import mine'")).output).toBe("user\n");
    }
    const venv = join(process.cwd(), ".venv");
    execFileSync("python3", ["-m", "venv", "--without-pip", venv]);
    const packages = ask(join(venv, "bin/python"), "import site; print(site.getsitepackages()[0])");
    writeFiles(packages, { "mine.py": "import multiprocessing; multiprocessing.Lock(); print('虚拟')" });
    putOnPath(join(venv, "bin"));
    expect((await run("python -c 'import mine'")).output).toBe("虚拟\n");
  });
});

describe.skipIf(process.platform === "win32").each([
  ["in the sandbox", runCommand, noSandbox],
  ["with no sandbox", (job) => launch(job, undefined), false],
])("limits %s", (_, start, isMissing) => {
  const check = test.skipIf(isMissing);

  check("the environment is clean, and skills are in place only while it runs", async () => {
    vi.stubEnv("OPENAI_API_KEY", secret);
    const job = command("cat skills/demo/a; echo $OPENAI_API_KEY; echo bad > /dev/stderr; exit 7", {
      skills: [{ name: "demo", folder: tempFolder({ a: "text" }) }],
    });
    expect(await start(job)).toMatchObject({ output: "text\nbad\n", status: 7 });
    expect(readdirSync(job.workspace)).toEqual([]);
  });

  check("the tree ends at a normal exit", async () => {
    const job = command(heartbeat);
    expect((await start(job)).status).toBe(0);
    expect(await isBeating(job.workspace)).toBe(false);
  });

  check("the tree ends at the deadline, and the output is kept", async () => {
    const job = command(`${heartbeat}; echo begun; trap '' TERM; sleep 30`, { timeoutSeconds: 1.5 });
    expect(await start(job)).toMatchObject({ exceeded: "time", output: "begun\n" });
    expect(await isBeating(job.workspace)).toBe(false);
  });

  check("the tree ends on a cancel", async () => {
    const cancel = new AbortController();
    const job = command(`${heartbeat}; sleep 30`, { signal: cancel.signal });
    const running = start(job);
    await started(job.workspace);
    expect(await isBeating(job.workspace)).toBe(true);
    cancel.abort(new Error("cancelled"));
    await expect(running).rejects.toThrow("cancelled");
    expect(await isBeating(job.workspace)).toBe(false);
  });

  check("memory is capped for one process and for their sum, and Node runs within it", async () => {
    const hold = (megabytes) => `node -e 'b = Buffer.alloc(${megabytes} << 20, 1); setTimeout(() => b, 15000)'`;
    const limited = (text) => start(command(text, { memoryMegabytes: 300 }));
    expect((await limited("node -p 6*7")).output).toBe("42\n");
    expect((await limited(hold(400))).status).not.toBe(0);
    expect((await limited(`for i in 1 2 3 4; do ${hold(90)} & done; wait`)).exceeded).toBe("memory");
  });

  check("long output keeps both ends, and endless output is stopped", async () => {
    const { output } = await start(command("echo first; yes | head -c 3000000; echo last"));
    expect(output.length).toBeLessThan(1_100_000);
    expect([output.slice(0, 5), output.slice(-5)]).toEqual(["first", "last\n"]);
    expect(output.includes("bytes of output left out")).toBe(true);
    expect((await start(command("yes"))).exceeded).toBe("output");
  });
});

describe.skipIf(noSandbox)("run_command", () => {
  const skills = tempFolder({
    "demo/SKILL.md": skillFile("demo"),
    "demo/scripts/make.sh": "echo made > report.txt; echo done",
  });
  const callArguments = (text) => [
    "call",
    "demo",
    "run_command",
    JSON.stringify({ command: text }),
    "--skills",
    skills,
  ];
  const call = (text, env) => cli(callArguments(text), { env });

  test("runs a skill's script and names its files; a non-zero status fails the call", async () => {
    const [made, failed] = await Promise.all([call("sh skills/demo/scripts/make.sh"), call("echo oops >&2; exit 3")]);
    expect([made.status, failed.status]).toEqual([0, 1]);
    expect(made.stdout).toContain("Files written: report.txt\ndone");
    expect(failed.stderr).toContain("status 3.\noops");
  });

  test("grants count only for a loaded skill", async () => {
    const listener = await listen(0, "127.0.0.1");
    const grant = (settings) =>
      call(`echo "[$ONE][$TWO]"; ${listener.client}`, {
        ...{ ONE: "1", TWO: "2" },
        SKILLGATE_HOME: tempFolder({ "skillgate.yaml": { skillSettings: settings } }),
      });
    const [own, other] = await Promise.all([
      grant({ DEMO: { network: true, env: ["ONE"] } }),
      grant({ other: { network: true, env: ["TWO"] } }),
    ]);
    expect(own.stdout).toContain("[1][]\ngreeting");
    expect(other.stdout).toContain("[][]\nfailed");
  });

  test.each(["SIGKILL", "SIGINT"])("the tree ends when skillgate gets %s", async (signal) => {
    const store = tempFolder();
    const own = isLinux && !spawnSync("setsid", ["--version"]).error ? "setsid " : "";
    const { child, finished } = startCli(callArguments(`${own}sh -c '${heartbeat}'; sleep 30`), {
      env: { SKILLGATE_HOME: store, TMPDIR: store },
    });
    // Temporary folders come and go while they are listed, so a failed look is tried again.
    const find = () => readdirSync(store, { recursive: true }).find((path) => path.endsWith("beat"));
    const workspace = await vi.waitFor(() => join(store, find(), ".."), 15_000);
    await vi.waitUntil(() => isBeating(workspace), 15_000);
    child.kill(signal);
    await finished;
    await vi.waitUntil(async () => !(await isBeating(workspace)), 5000);
    if (signal === "SIGINT") expect(readdirSync(workspace)).toEqual(["beat"]);
  });

  test.skipIf(!isLinux)("doctor says what to install, or why bubblewrap failed", async () => {
    const broken = tempFolder();
    writeProgram(join(broken, "bwrap"), "echo no namespaces; exit 1");
    const doctor = async (PATH) => (await cli(["doctor", "--skills", skills], { env: { PATH } })).stdout;
    const [missing, failing] = await Promise.all([doctor(tempFolder()), doctor(broken)]);
    expect(missing).toContain("apt install bubblewrap");
    expect(failing).toContain("no namespaces");
  });
});
