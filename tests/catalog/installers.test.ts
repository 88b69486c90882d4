import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { call } from "skillgate/testing";
import { expect, onTestFinished, test } from "vitest";
import { Catalog } from "../../src/catalog/catalog.js";
import { installCommand } from "../../src/catalog/conventions/install-commands.js";
import { unsupportedConventions } from "../../src/catalog/conventions/unsupported.js";
import { loadConfig } from "../../src/config/config.js";
import { adapters, load } from "../support/adapters.js";
import { cli } from "../support/cli.js";
import { skillFile, tempFolder } from "../support/files.js";

const [graph] = adapters;
const declaring = (install, requires = { bins: ["sg-hello"] }) =>
  skillFile("a", "Greet.", `metadata: ${JSON.stringify({ openclaw: { requires, install } })}`);
const skillWith = (entry) =>
  new Catalog(loadConfig({ skills: [tempFolder({ "a/SKILL.md": declaring([entry]) })] })).skills[0];
const commandFor = (entry) => {
  const skill = skillWith(entry);
  return installCommand(skill.installers[0], skill);
};
const program = "#!/bin/sh\necho hello\n";
const archive = () => {
  const manifest = { name: "sg-hello", version: "1.0.0", bin: { "sg-hello": "sg-hello" } };
  const folder = tempFolder({ "package/package.json": manifest, "package/sg-hello": program });
  return execFileSync("tar", ["-czf", "-", "-C", folder, "package"]);
};

test.each([
  [{ kind: "node", package: "@x/y" }, "agent", "npm install -g @x/y"],
  [{ kind: "uv", package: "y>=1" }, "agent", "uv tool install 'y>=1'"],
  [{ kind: "go", module: "example.com/y@latest" }, "agent", "go install example.com/y@latest"],
  [{ kind: "brew", formula: "y", tap: "x/tap" }, "person", "brew install x/tap/y"],
  [{ kind: "brew", cask: "y" }, "person", "brew install --cask y"],
  [{ kind: "apt", package: "y" }, "person", "sudo apt-get install y"],
])("%j is for the %s", (entry, by, command) => {
  expect(commandFor(entry)).toEqual({ by, command });
});

test.each(["a;b", "$(id)", "`id`", "it's", '"$HOME"', "*", "~"])("the value %s stays one argument", (value) => {
  const { command } = commandFor({ kind: "node", package: value });
  const printed = execFileSync("sh", ["-c", `npm() { printf '%s\\n' "$@"; }; ${command}`], { encoding: "utf8" });
  expect(printed).toBe(`install\n-g\n${value}\n`);
});

test.each([
  { kind: "cargo", package: "y" },
  { kind: "node" },
  { kind: "node", package: "--prefix=/" },
  { kind: "node", package: "y\nand more" },
  { kind: "download", url: "file:///y" },
  { kind: "download", url: "https://example.com/y", targetDir: "../y" },
  { kind: "download", url: "https://example.com/y", bins: ["y;z"] },
])("%j is left out and named", (entry) => {
  const skill = skillWith(entry);
  expect([skill.installers, unsupportedConventions(skill)]).toEqual([
    undefined,
    [expect.stringContaining('"install"')],
  ]);
});

test("a download is checked, unpacked and linked into the home", async () => {
  const bytes = archive();
  const server = createServer(({ url }, response) => response.end(url.includes(".tar.gz") ? bytes : program));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const install = async (path, fields) => {
    const HOME = tempFolder();
    const url = `http://127.0.0.1:${server.address().port}/${path}`;
    const { command } = commandFor({ kind: "download", url, bins: ["sg-hello"], ...fields });
    await promisify(execFile)("sh", ["-c", command], { env: { HOME, PATH: process.env.PATH } });
    expect(execFileSync(join(HOME, ".local/bin/sg-hello"), { encoding: "utf8" })).toBe("hello\n");
    return join(HOME, ".openclaw/tools/a");
  };
  const sha256 = createHash("sha256").update(bytes).digest("hex");
  const unpacked = await install("x.tar.gz?a=1&b=2", { sha256, stripComponents: 1, targetDir: "it's" });
  expect(existsSync(join(unpacked, "it's/package.json"))).toBe(true);
  expect(readFileSync(join(await install("hello-linux", {}), "sg-hello"), "utf8")).toBe(program);
  await expect(install("x.tar.gz", { sha256: "0".repeat(64) })).rejects.toThrow("did NOT match");
});

test("the model is told how to install a program, which needs approval and then is no longer missing", async () => {
  const install = [
    { kind: "brew", formula: "hello", bins: ["sg-hello"] },
    { kind: "node", package: "./skills/a/hello.tgz", bins: ["sg-hello"] },
    { kind: "go", module: "example.com/other-system", os: ["aix"] },
    { kind: "uv", package: "present", bins: ["sh"] },
  ];
  const folder = tempFolder({ "a/SKILL.md": declaring(install), "a/hello.tgz": archive() });
  const chat = await graph.start({ skills: [folder], dir: tempFolder() });
  const command = "npm install -g ./skills/a/hello.tgz";
  const { result } = (await chat.say("Hi", load("a"), "ok")).toolCalls[0];
  expect(result).toContain(`use run_command: ${command}`);
  expect(result).toMatch(/only the user.*: brew install hello/);
  expect(result).not.toMatch(/other-system|uv tool/);
  expect(
    (await chat.say("Go", call("run_command", { command: `${command} --offline && sg-hello` }))).waiting,
  ).toBeDefined();
  expect((await chat.decide([{ type: "approve" }], "ok")).toolCalls.at(-1).result).toMatch(/hello\s*$/);
  const again = await chat.say("Again", call("unload_skill", { name: "a" }), load("a"), "ok");
  expect(again.toolCalls.at(-1).result).not.toContain("lacks");
});

test("list and doctor give the way to install a missing program", async () => {
  const folder = tempFolder({ "a/SKILL.md": declaring([{ kind: "brew", formula: "hello" }]) });
  for (const name of ["list", "doctor"])
    expect((await cli([name, "--skills", folder])).stdout).toMatch(/You can install it with:\s+brew\s+install\s+hello/);
});
