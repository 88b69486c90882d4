import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { marked } from "marked";
import { globSync } from "tinyglobby";
import { beforeAll, describe, expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { parseCase } from "../../src/authoring/evals/cases/parse-case.js";
import { standInsSchema } from "../../src/authoring/evals/cases/schema.js";
import { readLock } from "../../src/catalog/lock-file.js";
import { parseServers } from "../../src/catalog/parse/parse-servers.js";
import { parseSettings } from "../../src/config/settings.js";
import { repository, skillFile, tempFolder } from "../support/files.js";
import { runCommand } from "../support/run-command.js";

const read = (...path) => readFileSync(join(...path), "utf8");
const pages = globSync(["*.md", "docs/*.md"], { cwd: repository }).sort();

function tokensOf(path, ...types) {
  const tokens = [];
  marked.walkTokens(marked.lexer(read(path)), (token) => void (types.includes(token.type) && tokens.push(token)));
  return tokens;
}

/** A fence such as "ts file=agent.ts" says that the block is that file of docs/examples. */
const blocksOf = (page) =>
  tokensOf(join(repository, page), "code").map(({ lang = "", text }) => ({
    language: lang.split(" ")[0],
    file: /\bfile=(\S+)/.exec(lang)?.[1],
    text,
  }));

/** As GitHub makes them. */
const anchorsOf = (path) =>
  tokensOf(path, "heading").map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );

const optionsIn = (text) => text.match(/(?<![\w-])--[a-z][a-z-]*/g) ?? [];

/** Each command's options, by its name. */
const commands = new Map();
beforeAll(async () => {
  const names = (await runCommand(["--help"])).stdout.split("Commands:")[1].match(/(?<=^ {2})[a-z]+/gm);
  const helps = await Promise.all(names.map((name) => runCommand(["help", name])));
  for (const [index, name] of names.entries()) if (name !== "help") commands.set(name, optionsIn(helps[index].stdout));
});

/** Options of other programs, which a page names without the program. */
const foreignOptions = {
  "docs/benchmark.md": /./,
  "docs/providers.md": /^--(jinja|enable-auto-tool-choice|tool-call-parser)$/,
};

function wrongUsage(page) {
  const spans = tokensOf(join(repository, page), "codespan").map(({ text }) => text);
  const shell = blocksOf(page).filter(({ language }) => ["sh", "console"].includes(language));
  const lines = shell.flatMap(({ text }) => text.replaceAll("\\\n", "").split("\n"));
  const everyOption = [...commands.values()].flat();
  const wrong = [];
  for (const text of [...spans, ...lines].map((line) => line.replace(/ # .*/, ""))) {
    const [, named, rest] = /(?:^(?:\$ )?(?:\w+=\S+ )*|npx )skillgate ([a-z]+)\b(.*)/.exec(text) ?? [];
    const first = text.split(" ")[0];
    if (named && !commands.has(named)) wrong.push(`skillgate ${named}`);
    const known = commands.get(named ?? first) ?? (first.startsWith("--") ? everyOption : undefined);
    const unknown = known ? optionsIn(rest ?? text).filter((option) => !known.includes(option)) : [];
    const isForeign = (option) => first.startsWith("--") && foreignOptions[page]?.test(option);
    wrong.push(...unknown.filter((option) => !isForeign(option)).map((option) => `${option} in "${text}"`));
  }
  return wrong;
}

/** Gives an example to the product's own reader for its kind, which throws if it is wrong. */
async function parseExample({ language, text }) {
  if (language === "yaml" && text.startsWith("name:")) {
    const folder = tempFolder({
      [`${parseYaml(text).name}/SKILL.md`]: `---\n${text}\n---\nSteps.\n`,
      "law-db/SKILL.md": skillFile("law-db", "Steps.", 'metadata:\n  version: "1.2.0"'),
      "pdf/SKILL.md": skillFile("pdf"),
    });
    return expect((await runCommand(["validate", folder])).status).toBe(0);
  }
  if (language === "yaml") return parseSettings(parseYaml(text), "settings");
  const data = JSON.parse(text.startsWith('"') ? `{ "prompt": "A part of a case", ${text} }` : text);
  if (Array.isArray(data)) return standInsSchema.parse(data);
  if (data.evals || data.prompt) {
    return expect((data.evals ?? [data]).flatMap((written) => parseCase(written, "1").notes)).toEqual([]);
  }
  if (data.version) return readLock(join(tempFolder({ "lock.json": text }), "lock.json"));
  const isLogLine = "timestamp" in data;
  if (!isLogLine) parseServers(text);
}

describe.each(pages)("%s", (page) => {
  const path = join(repository, page);

  test("shows code only from the example files", () => {
    for (const { language, file, text } of blocksOf(page)) {
      if (/^(ts|js|mjs|typescript|javascript)$/.test(language)) expect(file, `No file= for:\n${text}`).toBeDefined();
      if (file) expect(`${text}\n`, file).toBe(read(repository, "docs", "examples", file));
    }
  });

  test("links to files and headings that exist", () => {
    const links = tokensOf(path, "link", "image").map(({ href }) => decodeURI(href));
    const broken = links.filter((link) => {
      if (/^[a-z]+:/.test(link)) return false;
      const [file, anchor] = link.split("#");
      const target = file ? join(dirname(path), file) : path;
      return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
    });
    expect(broken).toEqual([]);
  });

  test("names only commands and options that --help has", () => {
    expect(wrongUsage(page)).toEqual([]);
  });

  test("has JSON and YAML that the product accepts", async () => {
    for (const block of blocksOf(page).filter(({ language }) => ["json", "yaml"].includes(language))) {
      await expect(
        parseExample(block).then(() => "accepted"),
        block.text,
      ).resolves.toBe("accepted");
    }
  });
});

test("commands.md lists exactly the commands, and some page has each option", () => {
  const [table] = tokensOf(join(repository, "docs", "commands.md"), "table");
  const listed = table.rows.flatMap(([usage]) => usage.text.match(/(?<=`)[a-z]+/g));
  expect(new Set(listed)).toEqual(new Set(commands.keys()));
  const documented = optionsIn(pages.map((page) => read(repository, page)).join("\n"));
  expect([...commands.values()].flat().filter((option) => !documented.includes(option))).toEqual([]);
});

test("each example is a test, or is run by one", () => {
  const runner = read(repository, "tests", "docs", "docs-examples.test.ts");
  const files = pages.flatMap(blocksOf).flatMap(({ file }) => (/(?<!\.test)\.m?[jt]s$/.test(file) ? [file] : []));
  expect(files.filter((file) => !runner.includes(`"${file.split("/")[0]}"`))).toEqual([]);
});

test("both READMEs link to every page, and give the same code and figures", () => {
  const [english, chinese] = ["README.md", "README.zh-CN.md"].map((page) => ({
    links: new Set(read(repository, page).match(/(?<=\()docs\/[\w-]+\.md/g)),
    blocks: blocksOf(page),
    figures: tokensOf(join(repository, page), "table")
      .flatMap(({ rows }) => rows.flat())
      .flatMap(({ text }) => text.match(/^[\d,.]+$/) ?? []),
  }));
  expect(english.links).toEqual(new Set(pages.filter((page) => page.startsWith("docs/"))));
  expect(chinese).toEqual(english);
});
