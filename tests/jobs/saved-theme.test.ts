import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { skillFile, tempFolder } from "../support/files.js";
import { lacks } from "../support/programs.js";
import { runCommand } from "../support/run-command.js";

const noSandbox = process.platform !== "linux" || lacks("A sandbox", (await sandboxStatus()).ok);

test.skipIf(noSandbox)("a new thread has the theme and the packages that an earlier one saved", async () => {
  const skills = tempFolder({
    "to-html/SKILL.md": skillFile("to-html"),
    "to-html/vendor/package.json": '{ "name": "render", "version": "1.0.0" }',
    "to-html/vendor/index.js": 'module.exports = (theme) => "<p class=" + theme + ">";',
    "to-html/scripts/package.json": '{ "dependencies": { "render": "file:../vendor" } }',
    "to-html/scripts/main.mjs": 'import render from "render"; console.log(render(process.argv[2]));',
  });
  const env = { SKILLGATE_HOME: tempFolder() };
  // Each call is a thread of its own, and fails if it needs an approval.
  const call = (tool, args) => runCommand(["call", "to-html", tool, JSON.stringify(args), "--skills", skills], { env });
  const sh = (command) => call("run_command", { command });

  // An empty node_modules would stop Bun from fetching packages by itself.
  expect((await sh("ls skills/to-html/scripts")).stdout).not.toContain("node_modules");
  const installed = await sh("cd skills/to-html/scripts && npm install --offline --install-links --no-audit");
  expect(installed.status, installed.stderr).toBe(0);
  await call("write_file", { path: "~/.to-html/theme", content: "grace" });

  const { checks } = (await runCommand(["doctor", "--json", "--skills", skills], { env })).json;
  expect(checks.find(({ subject }) => subject === "to-html").detail).not.toContain("lack");

  const used = await sh('node skills/to-html/scripts/main.mjs "$(cat "$HOME/.to-html/theme")"');
  expect(used.stdout, used.stderr).toContain("<p class=grace>");
  expect((await sh("npm install --help >/dev/null; echo > skills/to-html/scripts/main.mjs")).stderr).toContain(
    "Read-only",
  );
  expect(readdirSync(join(skills, "to-html/scripts"))).toEqual(["main.mjs", "package.json"]);
});

test.skipIf(noSandbox)("Bun is left to fetch the packages of a skill that runs it", async () => {
  const skills = tempFolder({
    "to-html/SKILL.md": `${skillFile("to-html")}\nRun npx -y bun scripts/main.ts.`,
    "to-html/scripts/main.ts": 'import render from "absent-package";',
  });
  const { checks } = (await runCommand(["doctor", "--json", "--skills", skills])).json;
  expect(checks.find(({ subject }) => subject === "to-html").detail).not.toContain("absent-package");
  const command = "ls skills/to-html; echo $BUN_OPTIONS";
  const { stdout } = await runCommand([
    "call",
    "to-html",
    "run_command",
    JSON.stringify({ command }),
    "--skills",
    skills,
  ]);
  expect(stdout).toContain("--install=fallback");
});
