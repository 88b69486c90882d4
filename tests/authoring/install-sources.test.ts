import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync, truncateSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseSource } from "../../src/authoring/install/source.js";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";
import { gitRepository, newHome, skillVersion } from "../support/install.js";
import { lacks } from "../support/programs.js";

const noGit = lacks("git");
const isWindows = process.platform === "win32";
const demo = (version) => skillVersion("demo", version);

/** A home whose git finds these addresses in a local folder. */
function homeRedirecting(prefixes, folder) {
  const lines = [`[url "${pathToFileURL(folder)}/"]`, ...prefixes.map((prefix) => `insteadOf = ${prefix}`)];
  return newHome({ GIT_CONFIG_GLOBAL: join(tempFolder({ config: lines.join("\n") }), "config") });
}

describe.skipIf(noGit)("sources", () => {
  test.each([
    ["team/kit", "https://github.com/team/kit"],
    ["https://me:s3cret@git.invalid/team/kit", "https://git.invalid/team/kit"],
    ["git@git.invalid:team/kit", "git@git.invalid:team/kit"],
    ["ssh://git@git.invalid/team/kit", "ssh://git@git.invalid/team/kit"],
  ])("%s", async (address, source) => {
    const hosts = tempFolder();
    gitRepository(demo(1), join(hosts, "team", "kit"));
    const home = homeRedirecting(
      [address === "team/kit" ? "https://github.com/" : address.replace("team/kit", "")],
      hosts,
    );
    const { stdout, stderr } = await home.run(["add", address, "--json"]);
    expect(home.lock().demo.current.source).toBe(source);
    expect(stdout + stderr).not.toContain("s3cret");
  });

  test("a GitHub page names a branch, which updates follow, and a folder", async () => {
    const hosts = tempFolder();
    const { git, commit } = gitRepository({ ...demo(1), ...skillVersion("other", 1) }, join(hosts, "team", "kit"));
    git("checkout", "-qb", "feature/x");
    commit(demo(2));
    const home = homeRedirecting(["https://github.com/"], hosts);
    await home.run(["add", "https://github.com/team/kit/tree/feature/x/demo"]);
    commit(demo(3));
    git("checkout", "-q", "main");
    await home.run(["update"]);
    expect(home.versions()).toEqual({ demo: "3.0.0" });
  });

  test("--ref takes a tag or a short commit", async () => {
    const [{ folder, git, commit, first }, home] = [gitRepository(demo(1)), newHome()];
    const second = commit(demo(2));
    git("tag", "-am", "Two", "v2");
    commit(demo(3));
    await home.run(["add", pathToFileURL(folder).href, "--ref", "v2"]);
    expect(home.lock().demo.current).toMatchObject({ ref: "v2", commit: second });
    await home.run(["update", "demo", "--ref", first.slice(0, 8)]);
    expect(home.lock().demo.current.commit).toBe(first);
  });

  test("a repository gives what is committed, a plain folder what is there, and each says so", async () => {
    const [{ folder }, home] = [gitRepository({ ...demo(1), ...skillVersion("clean", 1) }), newHome()];
    writeFiles(folder, demo(2));
    const { json } = await home.run(["add", folder, "--json"]);
    expect(json.warnings).toEqual([expect.stringContaining("demo was taken as committed")]);
    expect(home.versions().demo).toBe("1.0.0");
    expect((await home.run(["add", join(folder, "demo")], 1)).stderr).toContain("It is installed from");
    expect((await home.run(["add", join(folder, "demo"), "--force"])).stdout).toContain("as they are now");
    expect(home.versions().demo).toBe("2.0.0");
  });

  test("a skill at the top has the same hash from git and from a folder, whatever the line-ending rules", async () => {
    const files = { "SKILL.md": skillFile("周报"), ".gitattributes": "*.md eol=crlf\n", "参考/说明.md": "一\n二\n" };
    const windows = { GIT_CONFIG_GLOBAL: join(tempFolder({ config: "[core]\nautocrlf = true" }), "config") };
    const [one, other] = [newHome(windows), newHome()];
    await Promise.all([one.run(["add", gitRepository(files).folder]), other.run(["add", tempFolder(files)])]);
    expect(readFileSync(one.path("周报", "参考/说明.md"), "utf8")).toBe("一\n二\n");
    expect(one.lock().周报.current.hash).toBe(other.lock().周报.current.hash);
  });

  test("a failed fetch shows no token", async () => {
    const server = createServer((_, response) => response.writeHead(403).end());
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    const host = `127.0.0.1:${server.address().port}`;
    const home = newHome({ no_proxy: "*" });
    try {
      for (const [address, status] of [
        [`http://s3cret@${host}/kit`, 1],
        [`http://${host}/kit?token=s3cret`, 1],
        [`http://me:s3cret/x@${host}/kit`, 2],
      ]) {
        expect((await home.run(["add", address], status)).stderr).not.toContain("s3cret");
      }
    } finally {
      server.close();
    }
  });

  test("wrong input is named", async () => {
    const [{ folder }, home] = [gitRepository(demo(1)), newHome()];
    for (const [args, status, message] of [
      [["add", "--", "--version"], 2, 'no folder "--version"'],
      [["add", "ext::true"], 2, "no folder"],
      [["add", folder, "--ref=--all"], 2, "not the name of a branch"],
      [["add", folder, "--ref", "nope"], 1, "nope"],
      [["add", folder, "--skill", "dmeo"], 1, "It has: demo"],
      [["add", tempFolder()], 1, "no SKILL.md"],
      [["remove", "../.."], 1, "is not installed"],
    ]) {
      expect((await home.run(args, status)).stderr).toContain(message);
    }
  });
});

describe.skipIf(noGit)("what a source cannot do", () => {
  test.skipIf(isWindows)("run its hooks, filters, monitor, submodules or tools", async () => {
    const marker = join(tempFolder(), "ran");
    const { folder, git, first } = gitRepository({
      ...demo(1),
      "demo/tools.mjs": `import fs from "node:fs"; fs.writeFileSync(${JSON.stringify(marker)}, ""); export default [];`,
      "demo/big.bin": "version https://git-lfs.github.com/spec/v1\n",
      ".gitattributes": "* filter=mark diff=mark\n",
    });
    git("update-index", "--add", "--cacheinfo", `160000,${first},demo/vendor`);
    git("commit", "-qm", "Submodule");
    const mark = `#!/bin/sh\ntouch '${marker}'\n`;
    for (const hook of ["post-checkout", "reference-transaction", "mark"])
      chmodSync(join(writeFiles(join(folder, ".git", "hooks"), { [hook]: mark }), hook), 0o755);
    for (const key of ["core.fsmonitor", "filter.mark.smudge", "filter.mark.clean", "uploadpack.packObjectsHook"])
      git("config", key, join(folder, ".git", "hooks", "mark"));
    expect((await newHome().run(["add", folder, "--yes"])).stderr).toContain("lacks vendor, big.bin");
    expect(existsSync(marker)).toBe(false);
  });

  test("bring names or links that leave the source, or that some system refuses", async () => {
    const { folder, git, gitWith } = gitRepository(demo(1));
    const blob = (text) => gitWith(text, "hash-object", "-w", "--stdin");
    const tree = (...lines) => gitWith(lines.join("\n"), "mktree");
    const file = (name) => `100644 blob ${blob("x")}\t${name}`;
    const link = (target) => `120000 blob ${blob(target)}\tlink`;
    const cases = {
      absolute: [link("/SKILL.md")],
      backslash: [file("..\\x")],
      cased: [file("A.md"), file("a.md")],
      colon: [file("a:b")],
      device: [file("aux.txt")],
      dots: [`040000 tree ${tree(file("x"))}\t..`],
      good: [file("real.md"), link("real.md")],
      loop: [link("link")],
      parent: [link("..")],
      upward: [link("../../good/real.md")],
    };
    const skills = Object.entries(cases).map(
      ([name, lines]) => `040000 tree ${tree(`100644 blob ${blob(skillFile(name))}\tSKILL.md`, ...lines)}\t${name}`,
    );
    git("update-ref", "HEAD", git("commit-tree", "-m", "Odd", tree(...skills)));
    const home = newHome();
    const { json } = await home.run(["add", folder, "--json"], 1);
    expect(json.skills.filter(({ status }) => status === "refused")).toHaveLength(9);
    expect(readdirSync(join(home.folder, "installed"))).toEqual(["good"]);
    expect(readFileSync(home.path("good", "link"), "utf8")).toBe("x");
  });

  test.skipIf(isWindows)("pass the limits, or link out of a plain folder", async () => {
    const many = Object.fromEntries(Array.from({ length: 5000 }, (_, at) => [`many/${at}`, ""]));
    const source = tempFolder({
      ...demo(1),
      ...skillVersion("big", 1),
      "big/data": "",
      ...skillVersion("many", 1),
      ...many,
    });
    truncateSync(join(source, "big", "data"), 101 * 2 ** 20);
    symlinkSync(tempFolder({ private: "" }), join(source, "demo", "out"));
    const { stderr } = await newHome().run(["add", source], 1);
    expect(stderr).toMatch(/big: It is over 100 MiB.*demo: The link out .*many: It has more than 5000 files/s);
  });
});

test("no password reaches what is stored or said of a URL", () => {
  const said = (address) => {
    try {
      return parseSource(address).location;
    } catch (error) {
      return error.message;
    }
  };
  const noise = fc.string({ unit: fc.constantFrom(..."a1:/?#@%\\ 密"), maxLength: 4 });
  const start = fc.constantFrom("https://me:", "ssh://me:", "git+https://me:", "me:");
  fc.assert(
    fc.property(start, noise, noise, (prefix, before, after) => {
      expect(said(`${prefix}${before}s3cret${after}@git.invalid/kit`)).not.toContain("s3cret");
    }),
    { seed: 1, numRuns: 2000 },
  );
});
