import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import which from "which";
import { evalPage } from "../../src/authoring/report/eval-page.js";
import { statsPage } from "../../src/authoring/report/stats-page.js";
import { demoSkill } from "../support/demo-skill.js";
import { startEndpoint } from "../support/endpoint.js";
import { tempFolder } from "../support/files.js";
import { lacks } from "../support/programs.js";
import {
  caseResult,
  caseRun,
  evalReport,
  failedTurn,
  figures,
  markup,
  rate,
  statistics,
} from "../support/report-data.js";
import { runCommand } from "../support/run-command.js";

const executablePath = which.sync("chromium", { nothrow: true });

describe.skipIf(lacks("chromium", executablePath !== null))("in Chromium", { tags: "browser" }, () => {
  let browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser?.close());

  /** Opens a page on a phone's screen. Any page must fit it, fetch nothing, and break none of its own policy. */
  async function open(file, options = {}) {
    const page = await browser.newPage({ viewport: { width: 360, height: 740 }, offline: true, ...options });
    onTestFinished(() => page.close());
    const seen = [];
    page.on("request", (request) => seen.push(request.url()));
    page.on("console", (message) => seen.push(message.text()));
    const url = pathToFileURL(file).href;
    await page.goto(url);
    expect(seen).toEqual([url]);
    expect(await page.locator("script, img, a, [onerror]").count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
    const part = (name) => page.locator(`section[aria-label="${name}"]`);
    const rows = (name) =>
      part(name).evaluate((section) =>
        [...section.querySelectorAll("tbody tr")].map((row) => [...row.cells].map((cell) => cell.textContent.trim())),
      );
    return { page, part, rows };
  }
  const show = (html, options) => open(join(tempFolder({ "page.html": html }), "page.html"), options);

  test("eval --html and stats --html show a failing turn, with its Chinese and its markup", async () => {
    const prompt = `北京天气怎么样？${markup}`;
    const { folder } = demoSkill(`{ name: "look", readOnly: true, run() { throw new Error("找不到 <b>城市</b>"); } }`, {
      files: { "demo/evals/evals.json": { skill_name: "demo", evals: [{ id: 1, prompt, expect_tools: ["look"] }] } },
    });
    const turn = [
      { calls: [{ name: "load_skill", args: { name: "demo" } }] },
      { calls: [{ name: "look" }] },
      "查不到。",
    ];
    const endpoint = await startEndpoint([...turn, ...turn]);
    onTestFinished(endpoint.close);
    const skillgate = (...args) => runCommand(["--skills", folder, ...args], { env: endpoint.env });
    await skillgate("run", prompt);

    for (const [command, table] of [
      ["stats", "Skills"],
      ["eval", "Pass rate by skill"],
    ]) {
      const file = join(tempFolder(), "报告.html");
      await skillgate(command, "--html", file);
      const { part, rows } = await open(file);
      expect((await rows(table)).map(([skill]) => skill)).toEqual(["demo"]);
      const failures = await part("Failures").innerText();
      for (const text of [prompt, "找不到 <b>城市</b>", "查不到。"]) expect(failures).toContain(text);
    }
  });

  test("the eval page pools runs by skill and kind, and shows mistakes, regressions and failures", async () => {
    const wrong = caseRun({
      verdict: "failed",
      loadedSkills: ["maps"],
      checks: [
        { text: "Loads weather", passed: false, judgedBy: "code", reason: "It loaded maps." },
        { text: "回答用中文", passed: true, judgedBy: "model", reason: "是中文。" },
      ],
      transcript: [{ role: "tool", text: "找不到城市", call: { name: "geo", args: { city: "北京" }, ok: false } }],
    });
    const errored = caseRun({ verdict: "errored", error: "HTTP 503", loadedSkills: [], milliseconds: 90_000 });
    const cases = [
      caseResult({
        skill: "maps",
        runs: [caseRun({ loadedSkills: ["maps"] })],
        compared: { ...rate(1, 2), isRegression: false },
      }),
      caseResult({
        verdict: "failed",
        passRate: rate(1, 3),
        runs: [caseRun(), wrong, wrong, errored],
        compared: { ...rate(3, 3), isRegression: true },
      }),
      caseResult({
        id: "2",
        kind: "distractor",
        shouldTrigger: false,
        verdict: "failed",
        runs: [caseRun({ verdict: "failed" })],
      }),
    ];
    const { part, rows } = await show(evalPage(evalReport(cases, { comparedWith: "baseline.json" })));

    expect(await rows("Pass rate by skill")).toEqual([
      ["weather", "25% 1/4 (5–70%)", "33% 1/3 (6–79%)", "–", "–", "0% 0/1 (0–79%)"],
      ["maps", "100% 1/1 (21–100%)", "100% 1/1 (21–100%)", "–", "–", "–"],
    ]);
    expect(await rows("Pass rate by kind")).toEqual([
      ["standard", "50% 2/4 (15–85%)"],
      ["distractor", "0% 0/1 (0–79%)"],
    ]);
    expect(await rows("Mistaken skills")).toEqual([
      ["weather", "maps", "2"],
      ["anything but weather", "weather", "1"],
    ]);
    expect((await rows("Comparison")).map((row) => row.slice(0, 2))).toEqual([
      ["weather #1 regression", "-67"],
      ["maps #1", "+50"],
    ]);
    expect(await part("Latency").locator("title").allTextContents()).toEqual(["1.1 s to 1.2 s: 5 (Runs)"]);
    const failures = await part("Failures").innerText();
    for (const text of ["回答用中文 model-judged", 'geo {"city":"北京"}', "找不到城市", "HTTP 503"])
      expect(failures).toContain(text);
    expect(failures).not.toMatch(/Loads weather model-judged|Run 1 of 4/);
  });

  test("the eval page shows notes, a replay and like-for-like rates, and blames no skill for a stale run", async () => {
    const stale = caseRun({ verdict: "failed", loadedSkills: [], modelCalls: 0 });
    const compared = { ...rate(1, 2), own: rate(2, 2), isRegression: false };
    const cases = [
      caseResult({ notes: [markup], passRate: rate(0, 2), compared }),
      caseResult({ id: "2", notes: [markup], verdict: "failed", runs: [stale] }),
    ];
    const { page, rows } = await show(evalPage(evalReport(cases, { isReplay: true, comparedWith: "without" })));
    expect(await page.locator("header").innerText()).toContain("replayed");
    expect(await rows("Notes")).toEqual([[markup, "weather #1, weather #2"]]);
    expect((await rows("Comparison"))[0][1]).toBe("+50");
    expect(await rows("Mistaken skills")).toEqual([]);
  });

  test("the stats page shows versions where there are several, charts to scale, and timelines", async () => {
    const versions = ["1.0.0+aa", "1.1.0+bb"].map((version) => figures({ version }));
    const skills = [
      figures({ name: "天气", versions }),
      figures({ name: "maps", versions: versions.slice(1), successRate: null }),
    ];
    const days = [{ day: "2027-01-01", turns: 3, inputTokens: 4000, outputTokens: 1000, p50: null, p95: null }];
    const { part, rows } = await show(statsPage(statistics({ skills, days }), [failedTurn("查天气")]));

    const table = await rows("Skills");
    expect(table.map(([name]) => name)).toEqual(["天气", "1.0.0+aa", "1.1.0+bb", "maps"]);
    expect(table[0]).toEqual(["天气", "87", "120", "1", "9", "1,340", "99%", "85 ms", "2.4 s", "1,250,000", "2"]);
    const heights = await part("Tokens")
      .locator(".plot rect")
      .evaluateAll((bars) => bars.map((bar) => bar.getBBox().height));
    expect(heights[0] / heights[1]).toBeCloseTo(4);
    expect(await part("Latency").innerText()).toContain("None.");
    expect(await part("Failures").locator("li.failed").innerText()).toContain('{"text":"查天气"}');
  });

  test("markup in every text field stays text", async () => {
    const text = `${markup}${"长x".repeat(200)}${"w".repeat(200)}`;
    const run = caseRun({
      verdict: "failed",
      error: text,
      loadedSkills: [`other${text}`],
      checks: [{ text, passed: false, judgedBy: "model", reason: text }],
      transcript: [
        { role: "user", text },
        { role: "tool", text, call: { name: text, args: { [text]: text }, ok: true } },
      ],
    });
    const compared = { ...rate(1, 1), isRegression: true };
    const result = caseResult({
      skill: text,
      id: text,
      prompt: text,
      verdict: "failed",
      reasons: [text],
      runs: [run],
      compared,
    });
    const evals = await show(evalPage(evalReport([result], { model: text, comparedWith: text })));
    for (const name of ["Pass rate by skill", "Mistaken skills", "Comparison", "Failures", "All cases"])
      expect(await evals.part(name).innerText()).toContain(markup);

    const all = statistics({
      since: text,
      skills: [figures({ name: text, versions: [figures({ version: text }), figures({ version: text })] })],
      neverUsed: [text],
      loadedNotUsed: [{ name: text, loads: 2, unusedLoads: 1 }],
      unmatched: [{ request: text, count: 1 }],
      mistaken: [{ loaded: text, used: text, count: 1 }],
    });
    const stats = await show(statsPage(all, [failedTurn(text)]));
    for (const name of [
      "Skills",
      "Never used",
      "Loaded and not used",
      "Unmatched requests",
      "Mistaken skills",
      "Failures",
    ])
      expect(await stats.part(name).innerText()).toContain(markup);
  });

  test("with nothing to show, each part says so, in light and in dark", async () => {
    const backgrounds = [];
    for (const [html, colorScheme] of [
      [evalPage(evalReport([])), "light"],
      [statsPage(statistics(), []), "dark"],
    ]) {
      const { page } = await show(html, { colorScheme });
      for (const text of await page.locator("section").allInnerTexts()) expect(text).toMatch(/None\.$/);
      expect(html).not.toMatch(/NaN|undefined|Infinity|null/);
      backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    }
    expect(backgrounds).toEqual(["rgb(245, 246, 248)", "rgb(17, 20, 25)"]);
  });

  test("3,000 skills are all there, on a page a few screens long", async () => {
    const names = Array.from({ length: 3000 }, (_, index) => `skill-${index}`);
    const failed = { verdict: "failed", runs: [caseRun({ verdict: "failed" })] };
    const pages = {
      "Pass rate by skill": evalPage(evalReport(names.map((skill) => caseResult({ skill, ...failed })))),
      Skills: statsPage(
        statistics({ skills: names.map((name) => figures({ name, versions: [] })), neverUsed: names }),
        [],
      ),
    };
    for (const [name, html] of Object.entries(pages)) {
      const { page, rows } = await show(html);
      expect(await rows(name)).toHaveLength(3000);
      expect(await page.evaluate(() => document.body.scrollHeight)).toBeLessThan(10_000);
    }
  });
});
