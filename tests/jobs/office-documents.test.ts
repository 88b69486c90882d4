// Small forms of two jobs that published office skills do. Their scripts need a package that is not installed.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { MemorySaver } from "@langchain/langgraph";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { runTurn } from "../../src/adapters/graph/turn.js";
import { sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { adapters, load } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";
import { lacks } from "../support/programs.js";

const cannotRun = process.platform !== "linux" || lacks("A sandbox", (await sandboxStatus()).ok) || lacks("python3");
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const MISSING = 'The scripts of "office" use these, which are not installed: Python module officekit.';
const OFFICEKIT = `import base64
def total(rows): return sum(int(row.split(",")[1]) for row in rows)
def picture(): return base64.b64decode("${PIXEL}")`;
const officeSkill = () =>
  tempFolder({
    "office/SKILL.md": skillFile("office"),
    "office/scripts/pack.py": "import officekit, shutil\nshutil.make_archive('memo', 'zip', 'unpacked')",
    "office/scripts/render.py": "import officekit\nopen('page.png', 'wb').write(officekit.picture())",
    "office/scripts/recalc.py": `import officekit, sys
rows = open(sys.argv[1]).read().splitlines()[:-1]
open(sys.argv[1], "w").write("\\n".join(rows + [f"Total,{officekit.total(rows)}"]))`,
  });
const sh = (command) => call("run_command", { command });

/** Gives a command that installs the package into the home, from a registry on loopback. */
async function installCommand() {
  const registry = createServer((_, response) => response.end(OFFICEKIT)).listen(0, "127.0.0.1");
  await once(registry, "listening");
  onTestFinished(() => void registry.close());
  const url = `http://127.0.0.1:${registry.address().port}/`;
  return `curl -fsS --noproxy '' --create-dirs -o "$(python3 -m site --user-site)/officekit.py" ${url}`;
}

/** A chat in which the person allows whatever is asked, for the rest of the thread. */
async function startChat(steps, options) {
  const model = scriptedModel(steps);
  const agent = await adapters[0].create({
    skills: [officeSkill()],
    model,
    checkpointer: new MemorySaver(),
    ...options,
  });
  const asked = [];
  const decide = async ({ actionRequests }) => {
    asked.push(...actionRequests);
    return actionRequests.map(() => ({ type: "approve", remember: "thread" }));
  };
  return {
    asked,
    say: (prompt) => runTurn(agent, { thread: "t", prompt, decide }),
    textOfRequest: (index) =>
      model.calls
        .at(index)
        .messages.map(({ text }) => text)
        .join("\n"),
    lastRequest: () => JSON.stringify(model.calls.at(-1).messages.map(({ content }) => content)),
  };
}

describe.skipIf(cannotRun)("office documents", () => {
  test("a document is made, edited in a second message and looked at, with one question", async () => {
    const chat = await startChat([
      load("office"),
      call("write_file", { path: "unpacked/document.xml", content: "<t>We move on 1 March.</t>" }),
      sh(`${await installCommand()} && python3 scripts/pack.py`),
      "Made.",
      sh("rm -r unpacked && python3 -m zipfile -e memo.zip unpacked"),
      call("edit_file", { path: "unpacked/document.xml", old_text: "1 March", new_text: "8 March" }),
      sh("python3 scripts/pack.py && python3 scripts/render.py && python3 -m zipfile -e memo.zip check && cat check/*"),
      call("read_file", { path: "page.png" }),
      "It looks right.",
    ]);
    const turns = [await chat.say("Write a memo."), await chat.say("Make it 8 March, and look at it.")];
    expect(chat.textOfRequest(1)).toContain(MISSING);
    expect(turns.flatMap(({ toolCalls }) => toolCalls).map(({ ok }) => ok)).toEqual(Array(7).fill(true));
    expect(chat.textOfRequest(-1)).toContain("<t>We move on 8 March.</t>");
    expect(chat.lastRequest()).toContain(PIXEL);
    expect(chat.asked).toMatchObject([{ kind: "host" }]);
  });

  test("the user's sheet is edited in place and recalculated, with two questions and no litter", async () => {
    const dir = tempFolder({ "预算 2027.csv": "Desks,600\nChairs,320\nTotal,920" });
    const edit = sh("sed -i s/320/480/ '预算 2027.csv' && python3 scripts/recalc.py '预算 2027.csv'");
    const chat = await startChat([sh(await installCommand()), edit, "Done."], { dir });
    await chat.say("/office The chairs now cost 480.");
    expect(chat.textOfRequest(0)).toContain(MISSING);
    expect(readFileSync(join(dir, "预算 2027.csv"), "utf8")).toBe("Desks,600\nChairs,480\nTotal,1080");
    expect(readdirSync(dir)).toEqual(["预算 2027.csv"]);
    expect(chat.asked).toHaveLength(2);
  });

  test("a later load does not name what has been installed", async () => {
    const unload = call("unload_skill", { name: "office" });
    const chat = await startChat([load("office"), sh(await installCommand()), unload, load("office"), "Done."]);
    await chat.say("Go.");
    expect(chat.textOfRequest(-1).split(MISSING)).toHaveLength(2);
  });
});
