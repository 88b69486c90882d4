import { randomUUID } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, test } from "vitest";
import { sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { adapters, load } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";
import { lacks } from "../support/programs.js";

const noSandbox = process.platform !== "linux" || lacks("A sandbox", (await sandboxStatus()).ok);
const sh = (command) => call("run_command", { command });
const read = (path) => call("read_file", { path });
const write = (path, content) => call("write_file", { path, content });

/** Gives a function that plays calls in a new thread of a user, and gives their results. */
function threads(settings = {}) {
  const files = ["mail", "notes", "maps"].flatMap((name) => [
    [`${name}/SKILL.md`, skillFile(name)],
    [`${name}/scripts/a.sh`, ""],
  ]);
  const options = { skills: [tempFolder(Object.fromEntries(files))], home: tempFolder(), ...settings };
  return async (user, skills, ...calls) => {
    const agent = await adapters[0].create({ ...options, model: scriptedModel([...skills.map(load), ...calls, "ok"]) });
    const { messages } = await agent.invoke(
      { messages: [{ role: "user", content: "go" }] },
      { configurable: { thread_id: randomUUID(), user_id: user } },
    );
    return messages.flatMap(({ type, text }) => (type === "tool" ? [text] : [])).slice(skills.length);
  };
}

describe.skipIf(noSandbox)("a skill's home", () => {
  test.each([
    ["another user with that skill", "bob", ["mail"]],
    ["another user with several skills", "bob", ["notes", "mail", "maps"]],
    ["a thread with another skill", "ann", ["notes"]],
    ["a thread with several other skills", "ann", ["notes", "maps"]],
  ])("is closed to %s", async (_who, user, skills) => {
    const play = threads();
    const save = "echo sesame > ~/word; mkdir -p ~/.local/bin; cp /bin/echo ~/.local/bin/mailer; echo ~";
    const [home] = await play("ann", ["mail"], sh(save));
    const looks = [sh("cat ~/word"), sh(`cat ${home}/word`), sh("mailer sesame"), read("~/word"), read(`${home}/word`)];
    for (const result of await play("ann", ["mail", "notes"], ...looks)) expect(result.trim()).toBe("sesame");
    for (const result of await play(user, skills, ...looks)) expect(result).toMatch(/^Error: (?!.*sesame)/s);
  });

  test("closes when its skill is unloaded, and is read-only to a command for another skill", async () => {
    const play = threads();
    const [home] = await play("ann", ["mail"], sh("echo sesame > ~/word; echo ~"));
    const [changed, , ...after] = await play(
      "ann",
      ["mail", "notes"],
      sh(`sh skills/notes/scripts/a.sh; echo other > ${home}/word`),
      call("unload_skill", { name: "mail" }),
      sh(`cat ${home}/word`),
      read(`${home}/word`),
    );
    expect(changed).toContain("Read-only");
    expect(after).toEqual([expect.stringContaining("No such file"), expect.stringContaining("not a file of")]);
  });

  test("holds what the file tools write within the cap", async () => {
    const play = threads({ sandbox: { homeMegabytes: 1 } });
    const results = await play(
      "ann",
      ["mail"],
      sh("head -c 1000000 /dev/zero > ~/a"),
      write("~/b", "b".repeat(60_000)),
    );
    expect(results[1]).toContain("limit of 1 MB");
  });
});

describe.skipIf(noSandbox).each(["~", "/tmp"])("the file tools in %s", (root) => {
  test("share files with commands", async () => {
    const results = await threads()(
      "ann",
      ["mail"],
      write(`${root}/a/b.sh`, "echo one"),
      sh(`chmod +x ${root}/a/b.sh`),
      call("edit_file", { path: `${root}/a/b.sh`, old_text: "one", new_text: "two" }),
      sh(`${root}/a/b.sh | tee ${root}/out; ls -A`),
      read(`${root}/out`),
    );
    expect(results.slice(3)).toEqual(["two\nskills", "two\n"]);
  });

  test("refuse links, pipes, folders and paths that lead out", async () => {
    const outside = tempFolder({ file: "sesame" });
    const [, ...results] = await threads()(
      "ann",
      ["mail"],
      sh(`cd ${root}; ln -s ${outside} folder; ln -s ${outside}/file file; mkfifo pipe; mkdir real`),
      ...["folder/file", "file", "pipe", "real", "../home.json"].map((path) => read(`${root}/${path}`)),
      ...["folder/new", "real", "../new"].map((path) => write(`${root}/${path}`, "new")),
    );
    for (const result of results) expect(result).toMatch(/^Error: .*(is a link|not a regular file|not a file|outside)/);
    expect(readdirSync(outside)).toEqual(["file"]);
  });
});

describe.skipIf(noSandbox)("a thread's /tmp", () => {
  test("is not the machine's or another thread's, and $TMPDIR does not last", async () => {
    const play = threads();
    const file = join("/tmp", randomUUID());
    const results = await play("ann", ["mail"], write(file, "a"), sh("touch $TMPDIR/b"), sh("ls $TMPDIR/b"));
    results.push(...(await play("ann", ["mail"], sh(`cat ${file}`))));
    expect(results.slice(2)).toEqual(Array(2).fill(expect.stringContaining("No such file")));
    expect(existsSync(file)).toBe(false);
  });

  test("still works after a command has put links in place of its folders", async () => {
    const swap = sh('for folder in /tmp/*/; do mv "$folder" /tmp/.moved && ln -s /usr "${folder%/}"; done; true');
    expect((await threads()("ann", ["mail"], swap, sh("echo fine")))[1]).toBe("fine");
  });
});
