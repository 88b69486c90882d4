import { appendFileSync, chmodSync, existsSync, readdirSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openCatalog } from "skillgate";
import { globSync } from "tinyglobby";
import { describe, expect, test, vi } from "vitest";
import { sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { cli, startCli } from "../support/cli.js";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";
import { gitRepository, newHome, skillVersion } from "../support/install.js";
import { lacks } from "../support/programs.js";
import { runCommand } from "../support/run-command.js";
import { openTerminal } from "../support/terminal.js";

const noGit = lacks("git");
const noSandbox = process.platform === "win32" || lacks("A sandbox", (await sandboxStatus()).ok);
const demo = (version, code) => skillVersion("demo", version, { code });
const which = async (home) => (await home.run(["call", "demo", "which"])).stdout.trim();
const keptEdits = (home) =>
  globSync("edited/*/*/SKILL.md", { cwd: home.folder, absolute: true }).map((path) => readFileSync(path, "utf8"));

async function installed(files = demo(1, "1"), flags = ["--yes"]) {
  const [source, home] = [gitRepository(files), newHome()];
  await home.run(["add", source.folder, ...flags]);
  return { source, home };
}

describe.skipIf(noGit)("versions", () => {
  test("a skill is added, updated, rolled back with its source gone, and removed", async () => {
    const { source, home } = await installed();
    expect(home.lock().demo.current).toMatchObject({ source: source.folder, commit: source.first, path: "demo" });
    source.commit({ "README.md": "Elsewhere" }, "Not about it");
    source.commit({ ...demo(2, "process.env.DEMO_KEY ?? 2"), "demo/references/a.md": "A" }, "Read a key");
    const { stdout } = await home.run(["update", "Demo", "--yes"]);
    expect(stdout).toMatch(/1\.0\.0\+.* → 2\.0\.0.*Read a key.*added references\/a\.md.*-Rules of v1.*\+Rules of v2/s);
    expect(stdout).toMatch(/\+export default.*NEW Reads the variables: DEMO_KEY/s);
    expect(stdout).not.toMatch(/Not about it|First|NEW Runs/);
    expect(await which(home)).toBe("2");

    rmSync(source.folder, { recursive: true });
    await home.run(["update", "demo"], 1);
    await home.run(["rollback", "demo"]);
    expect(await which(home)).toBe("1");
    expect((await home.run(["rollback", "demo"], 1)).stderr).toContain("no earlier version");
    await home.run(["remove", "demo"]);
    expect([home.lock(), readdirSync(join(home.folder, "installed"))]).toEqual([{}, []]);
  });

  test("a rollout keeps its version while its share changes, until it is promoted or ended", async () => {
    const { source, home } = await installed(demo(1));
    expect((await home.run(["rollout", "demo", "10"], 1)).stderr).toContain("no other version");
    source.commit(demo(2));
    await home.run(["rollout", "demo", "101"], 2);
    await home.run(["rollout", "demo", "10"]);
    source.commit(demo(3));
    await home.run(["rollout", "demo", "50%"]);
    expect((await home.run(["update", "demo"], 1)).stderr).toContain("in a rollout");
    expect(home.lock().demo.rollout).toMatchObject({ percent: 50, next: { version: "2.0.0" } });
    await home.run(["promote", "demo"]);
    await home.run(["rollout", "demo", "5"]);
    await home.run(["rollback", "demo"]);
    expect(home.lock().demo).toMatchObject({ current: { version: "2.0.0" }, previous: [{ version: "1.0.0" }] });
    await home.run(["promote", "demo"], 1);
  });

  test("a version that cannot be read is refused, and the other skills are updated", async () => {
    const { source, home } = await installed({ ...demo(1), ...skillVersion("b", 1), ...skillVersion("c", 1) });
    source.commit({ "demo/SKILL.md": "", "b/mcp.json": "{ oops", ...skillVersion("c", 2) });
    const { stderr } = await home.run(["update", "--yes"], 1);
    expect(stderr).toMatch(/b: mcp\.json.*demo: SKILL\.md.*empty/s);
    expect(home.versions()).toEqual({ demo: "1.0.0", b: "1.0.0", c: "2.0.0" });
    expect(readdirSync(join(home.folder, "installed", "b"))).toHaveLength(1);
  });

  test("dependencies come along, and nothing may break one", async () => {
    const files = { ...skillVersion("app", 1, { needs: "base^1" }), ...skillVersion("base", 1), ...demo(1) };
    const { source, home } = await installed(files, ["--skill", "app"]);
    source.commit(skillVersion("base", 2));
    for (const args of [["update"], ["rollout", "base", "10"], ["remove", "base"]])
      expect((await home.run(args, 1)).stderr).toContain('"app" needs');
    expect(home.versions()).toEqual({ app: "1.0.0", base: "1.0.0" });
    source.commit(skillVersion("app", 2, { needs: "base^2" }));
    await home.run(["update", "app"]);
    await home.run(["rollback", "base"], 1);
    expect(home.versions()).toEqual({ app: "2.0.0", base: "2.0.0" });
  });

  test("old versions are pruned after their time of grace, and an edited one is kept", async () => {
    const [source, home] = [tempFolder(demo(1)), newHome()];
    const folders = [];
    for (const version of [1, 2, 3, 4, 5, 6]) {
      await home.run(["add", writeFiles(source, demo(version))]);
      folders.push(home.path("demo"));
    }
    expect(home.lock().demo.previous.map(({ version }) => version)).toEqual(["5.0.0", "4.0.0", "3.0.0"]);
    appendFileSync(join(folders[0], "SKILL.md"), "Mine");
    expect(folders.filter(existsSync)).toHaveLength(6);
    for (const folder of folders) utimesSync(dirname(folder), 0, 0);
    expect((await home.run(["rollback", "demo"])).stderr).toContain("Your edited copy");
    expect(folders.filter(existsSync)).toEqual(folders.slice(2));
    expect(keptEdits(home)).toEqual([expect.stringContaining("Mine")]);
  });

  test("local edits stop a command until --force, which keeps a copy", async () => {
    const { source, home } = await installed(demo(1));
    writeFiles(home.path("demo"), { "scripts/__pycache__/a.pyc": "" });
    await home.run(["install"]);
    appendFileSync(home.path("demo", "SKILL.md"), "Mine");
    source.commit(demo(2));
    for (const args of [["update", "demo"], ["remove", "demo"], ["install"]])
      expect((await home.run(args, 1)).stderr).toContain("local edits");
    expect((await home.run(["update", "demo", "--force"])).stderr).toContain("local edits, which stay in");
    await home.run(["rollback", "demo"]);
    expect(readFileSync(home.path("demo", "SKILL.md"), "utf8")).toContain("Mine");
    await home.run(["install", "--force"]);
    expect(readFileSync(home.path("demo", "SKILL.md"), "utf8")).not.toContain("Mine");
    appendFileSync(home.path("demo", "SKILL.md"), "Mine");
    await home.run(["remove", "demo", "--force"]);
    expect(keptEdits(home)).toEqual([expect.stringContaining("Mine"), expect.stringContaining("Mine")]);
  });

  test("files that a skill writes block nothing and are never lost, but added instructions are an edit", async () => {
    const { source, home } = await installed(demo(1));
    const first = home.path("demo");
    writeFiles(first, { "数据 库.db": "rows", ".pytest_cache/README.md": "", "node_modules/a/index.js": "" });
    expect((await home.run(["install"])).stderr).toBe("");
    source.commit(demo(2));
    expect((await home.run(["update"])).stderr).toContain(`stay in ${first}: node_modules, 数据 库.db`);
    writeFiles(home.path("demo"), { "references/mine.md": "Mine" });
    expect((await home.run(["remove", "demo"], 1)).stderr).toContain("local edits");
    await home.run(["rollback", "demo"]);
    await home.run(["remove", "demo"]);
    expect(globSync("edited/**/{*.db,mine.md}", { cwd: home.folder })).toHaveLength(2);
  });

  test("a version has one id in every command, whatever it differs in and whatever it writes", async () => {
    const code = "writeFileSync(`${context.skillFolder}/cache.json`, `${Math.random()}`) ?? 1";
    const { source, home } = await installed(
      {
        "笔记/SKILL.md": skillFile("笔记"),
        "笔记/tools.mjs": `import { writeFileSync } from "node:fs";
          export default [{ name: "go", readOnly: true, run: (_, context) => ${code} }];`,
      },
      ["--yes"],
    );
    source.commit({ "笔记/.settings": "The model never sees this file" });
    const started = await home.run(["rollout", "笔记", "10"]);
    const { current, rollout } = home.lock().笔记;
    const [old, next] = [current, rollout.next].map(({ hash }) => hash.slice(0, 8));
    expect(started.stdout).toContain(`Rolling out 笔记 at version ${next} (commit `);
    expect((await home.run(["list"])).stdout).toMatch(new RegExp(`笔记 ${old}.*Rolling out: ${next}`, "s"));
    for (const _ of [1, 2]) await home.run(["call", "笔记", "go"]);
    await home.run(["promote", "笔记"]);
    await home.run(["call", "笔记", "go"]);
    expect((await home.run(["stats", "笔记", "--json"])).json.skills[0].versions).toMatchObject([
      { version: old, loads: 2 },
      { version: next, loads: 1 },
    ]);
    expect((await home.run(["rollback", "笔记"])).stdout).toContain(`Rolled 笔记 back to version ${old} (commit `);
  });

  test("it warns when a name is in another place too", async () => {
    const source = tempFolder({ ...demo(1), ...skillVersion("trip-planner", 1) });
    const cwd = tempFolder({ "skills/demo/SKILL.md": skillFile("demo") });
    const { json } = await runCommand(["add", source, "--json"], { ...newHome().options, cwd });
    expect(json.warnings).toEqual([
      expect.stringContaining("demo is shadowed"),
      expect.stringContaining("trip-planner shadows"),
    ]);
  });

  test.skipIf(noSandbox)("its scripts stay executable, and run in the sandbox", async () => {
    const [source, home] = [gitRepository({ ...demo(1), "demo/scripts/hi.sh": "#!/bin/sh\necho hello\n" }), newHome()];
    chmodSync(join(source.folder, "demo/scripts/hi.sh"), 0o755);
    source.commit({});
    await home.run(["add", source.folder]);
    const command = JSON.stringify({ command: "skills/demo/scripts/hi.sh" });
    expect((await home.run(["call", "demo", "run_command", command])).stdout).toContain("hello");
  });
});

describe.skipIf(noGit)("trust", () => {
  test("with nobody to ask, a skill is installed untrusted", async () => {
    const home = newHome();
    const { stdout } = await home.run(["add", tempFolder(demo(1, "1"))]);
    expect(stdout).toMatch(/Runs, with your permissions: .*tools\.mjs.*untrusted.*skillgate trust demo/s);
    expect((await runCommand(["call", "demo", "which"], home.options)).stderr).toContain("trust");
    await home.run(["trust", "demo"]);
    expect(await which(home)).toBe("1");
  });

  test("`trust` covers both versions of a rollout, and `list` says so until it has", async () => {
    const { source, home } = await installed(demo(1, "1"), []);
    source.commit(demo(2, "2"));
    expect((await home.run(["rollout", "demo", "10"])).stdout).toContain("until: skillgate trust demo");
    const listed = async () => (await home.run(["list", "--json"])).json.skills.find(({ name }) => name === "demo");
    expect(await listed()).toMatchObject({ trusted: false, rollout: { trusted: false } });
    expect((await home.run(["trust", "demo"])).stdout).toContain("being rolled out");
    expect(await listed()).toMatchObject({ trusted: true, rollout: { trusted: true } });
  });

  test("it carries over to unchanged code, and changed code waits for it", async () => {
    const inner = (code) => ({
      "demo/inner/SKILL.md": skillFile("inner"),
      "demo/inner/tools.mjs": demo(1, code)["demo/tools.mjs"],
    });
    const { source, home } = await installed({ ...demo(1, "1"), ...inner("7") });
    source.commit(demo(2, "1"));
    await home.run(["update", "demo"]);
    source.commit(demo(3, "3"));
    const { json } = await home.run(["update", "demo", "--json"], 3);
    expect(json.skills).toMatchObject([{ status: "needs trust", version: "3.0.0", trusted: false }]);
    await home.run(["rollout", "demo", "10"], 3);
    expect([home.versions(), home.lock().demo.rollout, await which(home)]).toEqual([{ demo: "2.0.0" }, undefined, "1"]);
    expect((await home.run(["call", "inner", "which"])).stdout).toBe("7\n");
  });

  test.skipIf(lacks("tmux"))("a terminal is asked which skills, and whether to trust each", async () => {
    const home = newHome();
    const source = tempFolder({ ...demo(1, "1"), ...skillVersion("b", 1, { code: "1" }), ...skillVersion("c", 1) });
    const terminal = openTerminal(["add", source], { ...home.options, columns: 300 });
    await terminal.waitFor(/3 skills: b, c, demo\nWhich\?/);
    terminal.enter("demo, b");
    await terminal.waitFor(/tools\.mjs\nTrust demo/);
    terminal.enter("y");
    await terminal.waitFor("Trust b");
    terminal.enter("");
    await terminal.waitFor(/Installed b .*untrusted.*\n\[exit 0\]/);
    expect([Object.keys(home.lock()), await which(home)]).toEqual([["b", "demo"], "1"]);
  });
});

describe.skipIf(noGit)("the lock file", () => {
  test("gives another home the same library, after the source has moved on", async () => {
    const { source, home } = await installed();
    source.commit(demo(2, "2"));
    await home.run(["update", "--yes"]);
    source.commit(demo(3, "3"));
    await home.run(["rollout", "demo", "10", "--yes"]);
    source.commit(demo(4, "4"));
    const replica = newHome();
    await replica.run(["add", tempFolder(skillVersion("extra", 1))]);
    await replica.run(["install", home.lockFile, "--yes"]);
    expect(readFileSync(replica.lockFile, "utf8")).toBe(readFileSync(home.lockFile, "utf8"));
    expect(await which(replica)).toBe("2");
    await home.run(["rollback", "demo"]);
    expect((await replica.run(["install", home.lockFile])).stdout).toContain("Rolled demo back to 2.0.0+");
    await replica.run(["rollback", "demo"], 3);
    await replica.run(["rollback", "demo", "--yes"]);
    expect(await which(replica)).toBe("1");
  });

  test("changes nothing if a commit, a hash or a name is wrong", async () => {
    const { home } = await installed({ ...demo(1), ...skillVersion("a", 1) });
    const { a, demo: entry } = home.lock();
    const replica = newHome();
    const install = async (name, change) => {
      const skills = { a, [name]: { current: { ...entry.current, ...change } } };
      const path = join(tempFolder({ "lock.json": { version: 1, skills } }), "lock.json");
      return (await replica.run(["install", path], 1)).stderr;
    };
    expect(await install("demo", { hash: "0".repeat(64) })).toContain("content hash");
    expect(await install("demo", { commit: "1".repeat(40) })).toContain("has no commit 1111");
    expect(await install("../demo", {})).toContain("../demo");
    expect([replica.lock(), readdirSync(join(replica.folder, "installed"))]).toEqual([{}, []]);
    await replica.run(["install", "missing.json"], 2);
  });

  test("loses no entry to commands that run at once", async () => {
    const [home, names] = [newHome(), ["a", "b", "c", "constructor"]];
    const added = await Promise.all(
      names.map((name) => cli(["add", gitRepository(skillVersion(name, 1)).folder], home.options)),
    );
    expect(added).toMatchObject(names.map(() => ({ status: 0 })));
    expect(Object.keys(home.lock())).toEqual(names);
  });

  test("names a whole version whenever an update is killed", async () => {
    const { source, home } = await installed(demo(1));
    const notes = Array.from({ length: 300 }, (_, at) => [`demo/references/${at}.md`, `${at}`]);
    source.commit({ ...demo(2), ...Object.fromEntries(notes) });
    const staging = join(home.folder, "install-staging");
    for (const delay of [0, 60, 120, 240]) {
      const before = existsSync(staging) ? readdirSync(staging).join() : "";
      const { child, finished } = startCli(["update", "demo"], home.options);
      const hasStarted = () =>
        child.exitCode !== null || (existsSync(staging) && readdirSync(staging).join() !== before);
      await vi.waitUntil(hasStarted, { timeout: 30_000, interval: 5 });
      await sleep(delay);
      child.kill("SIGKILL");
      await finished;
      const { version, files } = (await openCatalog({ home: home.folder })).get("demo");
      expect(files).toHaveLength(version === "1.0.0" ? 0 : 300);
    }
    await home.run(["update", "demo"]);
    expect([home.versions(), existsSync(staging)]).toEqual([{ demo: "2.0.0" }, false]);
  });
});
