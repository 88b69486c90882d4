import fc from "fast-check";
import { satisfies } from "semver";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { MAX_SKILL_BYTES, parseSkill } from "../../src/catalog/parse/parse-skill.js";
import { decodeText } from "../../src/util/text.js";

const parse = (text) => parseSkill(Buffer.from(text), "folder");
const file = (fields) => `---\n${fields}\n---\nBody.\n`;
const read = (fields) => parse(file(`name: rail\ndescription: Trains.\n${fields}`));
const seeded = { seed: 20_240_101, numRuns: 1000 };

describe("prose that is not YAML", () => {
  test.each([
    ["Trains. Use when: tickets"],
    ["Use when:"],
    ["@Observable 状态管理"],
    ["`git` helper"],
    ["*Beta* trains"],
    ["[Beta] trains"],
    ["[TODO: write this]"],
    ["{{product}} support"],
    ["!Important trains"],
    ["Post to #general"],
    ['"Hi" or "bye"'],
    ['"Trains" and more'],
    ["- trains"],
    ["> 100 trains"],
    ['"Say "hi" twice"', 'Say "hi" twice'],
    ["'It's a train'", "It's a train"],
    ['"Reads C:\\Users"', "Reads C:\\Users"],
    ["Trains.\n  Use when: tickets", "Trains. Use when: tickets"],
    ["Trains.\nAnd tickets.", "Trains. And tickets."],
    ["\n  Use when: tickets", "Use when: tickets"],
  ])("%j keeps its text and every other field", (written, meant = written) => {
    const { manifest, problems } = parse(file(`name: rail\ndescription: ${written}\nmetadata:\n  tags: [a, b]`));
    expect(manifest).toMatchObject({ name: "rail", description: meant, tags: ["a", "b"], body: "Body." });
    expect(problems).toEqual([{ severity: "warning", message: expect.stringMatching(/^line 3: /) }]);
  });

  test("nested prose, tabs and full-width colons are repaired", () => {
    const { manifest } = parse(
      file("name：火车票\ndescription:查票\nmetadata:\n\tnote: a: b\n\ttags:\n\t\t- @x\n\t\t- y"),
    );
    expect(manifest).toMatchObject({
      name: "火车票",
      description: "查票",
      tags: ["@x", "y"],
      metadata: { note: "a: b" },
    });
  });
});

const clean = "---\nname: 天气\ndescription: |\n  One.\n  ---\n  Two.\n---\nBody.\n\n---\nMore.\n";

test.each([
  ["a BOM", `\ufeff${clean}`],
  ["CRLF", clean.replaceAll("\n", "\r\n")],
  ["blank lines", `\n \n${clean}\n\n`],
  ["spaces around the fences", clean.replace("---\n", "  --- \n").replace("\n---\nBody", "\n ---\t\nBody")],
  ["long fences with comments", clean.replace("---\n", "---- # a\n").replace("\n---\nBody", "\n---- # b\nBody")],
  ["a named language", clean.replace("---", "---yaml")],
  ["a licence comment", `<!-- MIT -->\n${clean}`],
])("%s changes nothing", (_, text) => {
  expect(parse(text)).toEqual(parse(clean));
  expect(parse(text).manifest).toMatchObject({ description: "One.\n---\nTwo.", body: "Body.\n\n---\nMore." });
});

test.each([
  ["UTF-16LE", Buffer.from(`\ufeff${clean}`, "utf16le")],
  ["UTF-16", Buffer.from(file("name: a"), "utf16le")],
  ["GBK", Buffer.concat([Buffer.from("name: "), Buffer.from("ccecc6f8", "hex")])],
  ["ISO-8859-1", Buffer.from("Le café est très bon et la crème de la maison est légère.", "latin1")],
])("%s is refused by name", (encoding, bytes) => {
  expect(() => decodeText(bytes)).toThrow(new RegExp(`${encoding}.*Save it as UTF-8`));
  expect(parseSkill(bytes, "a")).toEqual({
    problems: [{ severity: "error", message: expect.stringContaining(encoding) }],
  });
});

test.each([["# Title\n\nFirst\nparagraph.\n\nSecond."], ["---\n---\n```\ncode\n\nmore\n```\nFirst paragraph."]])(
  "%j takes its name from the folder and its description from the text",
  (text) => {
    const { manifest, problems } = parse(text);
    expect(manifest).toMatchObject({ name: "folder", description: "First paragraph." });
    expect(problems[0].severity).toBe("warning");
  },
);

test.each([["a\n".repeat(2000)], ["a".repeat(50_000)]])(
  "a body longer than front matter may be is kept whole",
  (body) => {
    expect(parse(`---\nname: a\n---\n${body}`).manifest.body).toBe(body.trim());
  },
);

test("numbers and dates stay as written", () => {
  const { manifest } = parse(
    file("name: 007\ndescription: 1e3\nversion: 1.10\nmetadata:\n  day: 2024-01-01\n  on: no"),
  );
  expect(manifest).toMatchObject({ name: "007", description: "1e3", version: "1.10" });
  expect(manifest.metadata).toEqual({ day: "2024-01-01", on: "no" });
});

test.each(["Read Bash(ls *)", "Read, Bash(ls *)", "[Read, Bash(ls *)]", "\n  - Read\n  - Bash(ls *)"])(
  "allowed-tools: %j",
  (value) => expect(read(`allowed-tools: ${value}`).manifest.allowedTools).toEqual(["Read", "Bash(ls *)"]),
);

describe("one model", () => {
  const fields = {
    tags: ["a", "b"],
    version: "1.0",
    always: true,
    enabled: false,
    "disable-model-invocation": true,
    when_to_use: "Tickets.",
    adk_additional_tools: ["t"],
    requires: { tools: ["u"], mcp: ["m"], bins: ["git", "uv"], anyBins: ["x"], env: ["KEY"], skills: ["base"] },
    dependencies: ["law-db>=1.2", "numpy"],
  };
  const { requires, ...rest } = fields;
  const flat = [...Object.entries(rest), ...Object.entries(requires).map(([key, value]) => [`requires-${key}`, value])];
  test.each([
    ["at the top", stringify(fields)],
    ["under metadata", stringify({ metadata: fields })],
    [
      "as strings",
      stringify({ metadata: Object.fromEntries(flat.map(([key, value]) => [key, [value].flat().join(" ")])) }),
    ],
    ["under openclaw", stringify({ metadata: { openclaw: fields } })],
    ["as inline JSON", `metadata: ${JSON.stringify({ nanobot: fields })}`],
    ["as a JSON string", `metadata: '${JSON.stringify({ clawdbot: fields })}'`],
    ["as a nested JSON string", `metadata:\n  openclaw: '${JSON.stringify(fields)}'`],
  ])("%s", (_, yaml) => {
    expect(read(yaml)).toMatchObject({
      problems: [],
      manifest: {
        tags: ["a", "b"],
        version: "1.0",
        always: true,
        enabled: false,
        userOnly: true,
        whenToUse: "Tickets.",
        includeTools: ["t"],
        requires: { tools: ["u"], mcp: ["m"], bins: ["git", "uv"], anyBins: ["x"], env: ["KEY"] },
        dependencies: [
          { name: "base", optional: false },
          { name: "law-db", range: ">=1.2", optional: true },
          { name: "numpy", optional: true },
        ],
      },
    });
  });

  test.each([
    ["db==1.2", "1.2.0", "1.2.1"],
    ["db==1.2.*", "1.2.9", "1.3.0"],
    ["db~=1.2", "1.9.0", "2.0.0"],
    ["db~=1.2.3", "1.2.9", "1.3.0"],
    ["db>=1,<2", "1.5.0", "2.0.0"],
    ["db >= 1.2, != 1.3", "1.3.1", "1.3.0"],
    ["db>1.2", "1.2.1", "1.2.0"],
    ["db@^1", "1.4.0", "2.0.0"],
    ["db@1.2.3", "1.2.3", "1.2.4"],
    ["[db>=1,<2]", "1.5.0", "2.0.0"],
    ['{ db: ">=2" }', "2.0.0", "1.0.0"],
    ['[{ name: db, version: "^1 || ^3" }]', "3.0.0", "2.0.0"],
  ])("%s takes %s and not %s", (written, inside, outside) => {
    const [{ name, range }, ...others] = read(`dependencies: ${written}`).manifest.dependencies;
    expect([name, satisfies(inside, range), satisfies(outside, range), others]).toEqual(["db", true, false, []]);
  });

  test.each([
    "always: maybe",
    "tags: { a: b }",
    "metadata: text",
    "requires: git",
    "dependencies: db>=new",
    "name: again",
  ])("%s loads with a warning", (yaml) =>
    expect(read(yaml)).toMatchObject({ manifest: {}, problems: [{ severity: "warning" }] }),
  );
});

const bomb = [..."bcdefghi"].map((key, index) => `${key}: &${key} [${Array(6).fill(`*${"abcdefgh"[index]}`)}]`);

test.each([
  ["an empty file", " \n", /^line 1: .*empty/],
  ["unclosed front matter", "\n---\nname: a\ndescription: b\n", /^line 2: .*never closed/],
  ["a fence with text after it", "---\nname: a\n---Body\n\n---\nMore.", /^line 1: .*never closed/],
  ["endless blank lines", `---${"\n".repeat(500_000)}---\n`, /^line 1: .*1000 lines/],
  ["JavaScript", "---js\n{ name: (globalThis.ran = true) }\n---\nBody.", /^line 1: .*must be YAML/],
  ["an unclosed list", file("name: a\ntags: [a, b\ndescription: b"), /^line 3: .*closing ]/],
  ["broken metadata", file('name: a\nmetadata: { "a": { "b": 1 }'), /^line 3: .*not valid YAML/],
  ["a list for front matter", file("- a"), /^line 2: /],
  ["an alias bomb", file(`a: &a [x]\n${bomb.join("\n")}`), /^line 3: .*aliases/],
  ["deep nesting", file(`metadata: ${"[".repeat(30_000)}`), /^line 2: /],
  ["endless front matter", file("a: b\n".repeat(100_000)), /^line 1: .*1000 lines/],
  ["an oversized file", file("name: a") + "x".repeat(MAX_SKILL_BYTES), /^line 1: .*1 MiB/],
])("%s is refused within a second", (_, text, message) => {
  const start = performance.now();
  expect(parse(text)).toEqual({ problems: [{ severity: "error", message: expect.stringMatching(message) }] });
  expect(performance.now() - start).toBeLessThan(1000);
  expect(globalThis.ran).toBeUndefined();
});

describe("properties", () => {
  const marks = [..."\n\r\t:：#&*!|>[]{},'\"\\@`%?-", ": ", "  ", "- ", "---", "a", "天", "&a ", "*a", "<<: ", ">=1"];
  const keys = ["name", "description", "metadata", "requires", "dependencies", "tags", "  openclaw", "__proto__"];
  const noise = fc.string({ unit: fc.constantFrom(...marks, ...keys.map((key) => `\n${key}: `)), maxLength: 30 });

  test("any input is loaded whole or refused with a line, within a second", () => {
    const texts = fc.oneof(noise, noise.map(file)).map((text) => Buffer.from(text));
    fc.assert(
      fc.property(fc.oneof(fc.uint8Array(), texts, texts), (bytes) => {
        const start = performance.now();
        const { manifest, problems } = parseSkill(bytes, "folder");
        expect(performance.now() - start).toBeLessThan(1000);
        const errors = problems.filter(({ severity }) => severity === "error").map(({ message }) => message);
        expect(errors).toEqual(manifest ? [] : [expect.stringMatching(/^line \d+: \S/)]);
        if (manifest) expect([manifest.name, manifest.description]).toEqual(Array(2).fill(expect.stringMatching(/\S/)));
      }),
      seeded,
    );
  });

  test("no description costs a skill its other fields", () => {
    const prose = fc.string({ unit: fc.constantFrom(...marks.filter((mark) => !/[\n\r]/.test(mark))), maxLength: 12 });
    fc.assert(
      fc.property(prose, (text) => {
        const { manifest } = parse(file(`name: rail\ndescription: ${text}\ntags: [a, b]\nmetadata:\n  always: "true"`));
        if (manifest) expect(manifest).toMatchObject({ name: "rail", tags: ["a", "b"], always: true, body: "Body." });
      }),
      seeded,
    );
  });

  test("valid YAML is read as written, and refused when cut short", () => {
    const text = fc.string({ unit: "grapheme" }).map((value) => `a${value}z`);
    fc.assert(
      fc.property(text, fc.nat(), (description, cut) => {
        const whole = file(stringify({ name: "rail", description }));
        expect(parse(whole)).toMatchObject({ manifest: { description }, problems: [] });
        expect(parse(whole.slice(0, cut % (whole.lastIndexOf("---") + 3))).manifest).toBeUndefined();
      }),
      { ...seeded, numRuns: 300 },
    );
  });
});
