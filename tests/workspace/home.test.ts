import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";
import { lacks } from "../support/programs.js";
import { runCommand } from "../support/run-command.js";

const noSandbox = process.platform === "win32" || lacks("A sandbox", (await sandboxStatus()).ok);
const demo = (files = {}) => tempFolder({ "demo/SKILL.md": skillFile("demo"), "demo/scripts/a.sh": "", ...files });
const call = (skills, command, env = {}) =>
  runCommand(["call", "demo", "run_command", JSON.stringify({ command }), "--skills", skills], { env });

describe.skipIf(noSandbox)("a skill's home", () => {
  test("keeps imported and saved settings, apart from a skill of the same name, until it is cleared", async () => {
    const skills = demo();
    writeFiles(process.env.HOME, { ".config/tool/key": "imported\n" });
    await runCommand(["home", "import", "demo", join(process.env.HOME, ".config/tool"), "--skills", skills]);
    await call(skills, "echo saved > ~/theme");
    const read = "cat ~/.config/tool/key ~/theme";
    expect((await call(skills, read)).stdout).toContain("imported\nsaved");
    const { homes } = (await runCommand(["home", "--json"])).json;
    expect((await call(demo(), `cat ~/theme || cat ${homes[0].path}/theme`)).status).toBe(1);
    expect((await runCommand(["home", "--json", "--user", "other"])).json.homes).toEqual([]);
    await runCommand(["home", "clear", "demo"]);
    expect(existsSync(homes[0].path)).toBe(false);
  });

  test.skipIf(lacks("python3"))("keeps what pip installs, with a venv on PATH or without", async () => {
    const wheel = {
      "demo/wheel/mine.py": "print('installed')",
      "demo/wheel/mine-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: mine\nVersion: 1\n",
      "demo/wheel/mine-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
      "demo/wheel/mine-1.dist-info/RECORD": "",
    };
    const venv = tempFolder();
    execFileSync("python3", ["-m", "venv", venv]);
    const install = "python3 -m zipfile -c mine-1-py3-none-any.whl skills/demo/wheel/* && pip install --no-index *.whl";
    for (const env of [{}, { PATH: `${venv}/bin:${process.env.PATH}` }]) {
      const skills = demo(wheel);
      expect(await call(skills, install, env)).toMatchObject({ status: 0 });
      expect((await call(skills, "python3 -c 'import mine'", env)).stdout).toContain("installed");
    }
  });

  test("lasts through an update, and is closed while its skill is not loaded", async () => {
    const source = demo({ "other/SKILL.md": skillFile("other"), "other/scripts/a.sh": "" });
    const env = { SKILLGATE_HOME: tempFolder() };
    const run = (skill, command) => runCommand(["call", skill, "run_command", JSON.stringify({ command })], { env });
    await runCommand(["add", source, "--yes"], { env });
    const home = (await run("demo", "echo saved > ~/theme; echo ~")).stdout.trim();
    writeFiles(source, { "demo/scripts/a.sh": "echo updated" });
    await runCommand(["update", "demo", "--yes"], { env });
    expect((await run("demo", "sh skills/demo/scripts/a.sh; cat ~/theme")).stdout).toContain("updated\nsaved");
    expect((await run("other", `cat ${home}/theme`)).stderr).toMatch(/No such file|not permitted/);
  });

  test("stops a command at the disk cap, and deletes its large files", async () => {
    const skills = demo();
    const env = { SKILLGATE_HOME: tempFolder({ "skillgate.yaml": { sandbox: { homeMegabytes: 2 } } }) };
    const full = await call(skills, "echo a > ~/small; head -c 5000000 /dev/zero > ~/large; sleep 100", env);
    expect(full.stderr).toContain("limit of 2 MB");
    expect((await call(skills, "ls ~", env)).stdout.trim()).toBe("small");
  });

  test.skipIf(lacks("python3"))("doctor names what scripts lack, and runs none of them", async () => {
    const skills = demo({
      "demo/scripts/a.py":
        "import json, absent_module, subprocess\nsubprocess.run(['absent-program'])\nsubprocess.run(['gtimeout'])\nraise SystemExit(1)",
      "demo/scripts/b.js": 'require("fs"); require("absent-package/part");',
    });
    const { checks } = (await runCommand(["doctor", "--json", "--skills", skills])).json;
    expect(checks.find(({ subject }) => subject === "demo").detail).toContain(
      "lack Node package absent-package, Python module absent_module, program absent-program",
    );
    // Scripts start this one only on macOS.
    expect(JSON.stringify(checks)).not.toContain("gtimeout");
  });

  test("Chromium takes a screenshot of a local file", { tags: ["browser"] }, async ({ skip }) => {
    skip(lacks("chromium"));
    const shot = "echo hello > a.html; chromium --headless --no-sandbox --screenshot=a.png a.html";
    const { stdout, stderr } = await call(demo(), shot);
    expect(stdout, stderr).toContain("Files written: a.html, a.png");
  });
});
