import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import { call } from "skillgate/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { adapters, load } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";
import { lacks } from "../support/programs.js";

const sh = (command) => call("run_command", { command });
const check = `(async () => {
  const browser = await require("playwright-core").chromium.launch({ headless: true });
  const page = await browser.newPage();
  await page.goto("http://localhost:8000");
  await page.click("button", { clickCount: 2 });
  console.log("count", await page.innerText("button"));
  await page.screenshot({ path: "/tmp/page.png" });
  await browser.close();
})();`;

test("a page is fixed and tested in Chromium, with one question", { tags: ["browser"] }, async ({ skip }) => {
  skip(process.platform !== "linux" || lacks("A sandbox", (await sandboxStatus()).ok) || lacks("chromium"));
  // This opens our own copy of Playwright to commands, in place of an install.
  const packages = realpathSync(new URL("../../node_modules", import.meta.url));
  vi.stubEnv("PATH", [process.env.PATH, join(packages, ".bin")].join(delimiter));
  vi.stubEnv("NODE_PATH", packages);
  onTestFinished(() => vi.unstubAllEnvs());
  const dir = tempFolder({ "index.html": '<button onclick="this.innerText = this.innerText + 1">0</button>' });
  const skills = tempFolder({
    "page-test/SKILL.md": skillFile("page-test"),
    "page-test/scripts/serve.cjs":
      'require("http").createServer((_, r) => r.setHeader("content-type", "text/html").end(require("fs").readFileSync("index.html"))).listen(8000);',
  });
  const chat = await adapters[0].start({ skills: [skills], dir });

  const fix = call("edit_file", { path: "index.html", old_text: "= this", new_text: "= +this" });
  await chat.say("Fix the counter and test it.", load("page-test"), fix);
  const { toolCalls, waiting } = await chat.decide(
    [{ type: "approve", remember: "thread" }],
    sh("node skills/page-test/scripts/serve.cjs >/tmp/server.log 2>&1 &"),
    call("write_file", { path: "/tmp/check.cjs", content: check }),
    sh("node /tmp/check.cjs"),
    call("read_file", { path: "/tmp/page.png" }),
    "Fixed.",
  );

  expect([waiting, toolCalls.filter(({ ok }) => !ok)]).toEqual([undefined, []]);
  expect(toolCalls.at(-2).result).toContain("count 2");
  expect(toolCalls.at(-1).result).toContain("is an image");
  expect(readFileSync(join(dir, "index.html"), "utf8")).toContain("= +this");
  expect(readdirSync(dir)).toEqual(["index.html"]);
});
