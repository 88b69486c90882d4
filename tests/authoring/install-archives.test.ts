import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { skillFile, tempFolder } from "../support/files.js";
import { newHome, skillVersion } from "../support/install.js";
import { zipOf } from "../support/zip.js";

const demo = (version = 1) => Object.entries(skillVersion("demo", version));
function archive(entries, path = join(tempFolder(), "demo.zip")) {
  writeFileSync(path, zipOf(entries));
  return path;
}

test("names are read as Windows and macOS write them, and modes and links are kept", async () => {
  const home = newHome();
  const path = archive([
    ...demo(),
    ["demo\\references\\", ""],
    // The second byte of 誠 in GBK is a backslash.
    [iconv.encode("demo\\references\\誠信说明.md", "gbk"), "gbk"],
    ["demo/说明.md", "utf-8"],
    ["./demo/run", "echo", { mode: 0o100755 }],
    ["demo/link", "../LICENSE", { mode: 0o120777 }],
    ["LICENSE", "MIT"],
    ["__MACOSX/demo/SKILL.md", "\0"],
    ["demo/._SKILL.md", "\0"],
  ]);
  await home.run(["add", path]);
  expect(readdirSync(home.path("demo")).sort()).toEqual(["SKILL.md", "link", "references", "run", "说明.md"]);
  const texts = ["references/誠信说明.md", "link"].map((file) => readFileSync(home.path("demo", file), "utf8"));
  expect(texts).toEqual(["gbk", "MIT"]);
  if (process.platform !== "win32") expect(statSync(home.path("demo", "run")).mode & 0o100).toBeTruthy();
});

test("a .skill file is updated, rolled back and reproduced", async () => {
  const [home, other] = [newHome(), newHome()];
  const path = archive(demo(1), join(tempFolder(), "demo.SKILL"));
  await home.run(["add", path]);
  archive([["SKILL.md", demo(2)[0][1]]], path);
  await home.run(["update"]);
  await other.run(["install", home.lockFile]);
  await home.run(["rollback", "demo"]);
  expect([home.versions(), other.versions()]).toEqual([{ demo: "1.0.0" }, { demo: "2.0.0" }]);
});

test.each([
  ["a path upwards", [["demo/../../out", ""]], /leads out/],
  ["one with backslashes", [["..\\out", ""]], /leads out/],
  ["a drive", [["C:\\out", ""]], /leads out/],
  ["a link outwards", [["demo/out", "../../out", { mode: 0o120777 }]], /no file of the source/],
  ["a name twice", [["demo/SKILL.md", skillFile("other")]], /twice/],
  ["a file beneath a file", [["demo/SKILL.md/a/b", ""]], /both a file and a folder/],
  ["a password", [["demo/a", "", { flags: 1 }]], /password/],
  ["a huge file", [["demo/a", "", { size: 2 ** 30 }]], /over 500 MiB when unpacked/],
  ["a large file", [["demo/a", "", { size: 2 ** 27 }]], /over 100 MiB/],
  ["a file that hides its size", [["demo/a", Buffer.alloc(2 ** 22), { size: 10 }]], /too many bytes/],
])("an archive with %s is refused", async (_, entries, message) => {
  const home = newHome();
  expect((await home.run(["add", archive([...demo(), ...entries])], 1)).stderr).toMatch(message);
  expect(existsSync(join(home.folder, "installed"))).toBe(false);
});

test("a file that is no archive is named as such", async () => {
  const path = join(tempFolder({ "demo.zip": "<html>" }), "demo.zip");
  expect((await newHome().run(["add", path], 1)).stderr).toContain(`Could not read ${path} as a zip file`);
});
