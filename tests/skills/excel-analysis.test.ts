import { truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import tools from "../../skills/excel-analysis/tools.ts";
import { tempFolder } from "../support/files.js";
import { runCommand } from "../support/run-command.js";
import { styles, workbook } from "../support/workbooks.js";

const runIn = (folder, args) =>
  tools[0].run({ path: "table", ...args }, { resolvePath: async (path) => join(folder, path) });
const analyse = (content, args = {}) => runIn(tempFolder({ table: content }), args);
const column = async (values, args) =>
  (await analyse(`item;value\n${values.map((value, at) => `r${at};${value}`).join("\n")}`, args)).columns[1];

const clean = "城市,金额\n北京,1200.5\n上海,-300.25\n广州,40\n深圳,2500000\n";
// From pandas' describe().
const figures = {
  name: "金额",
  type: "number",
  missing: 0,
  count: 4,
  sum: 2500940.25,
  mean: 625235.0625,
  min: -300.25,
  q1: -45.0625,
  median: 620.25,
  q3: 625900.375,
  max: 2500000,
};
const european = "城市;金额\n北京;1.200,5\n上海;-300,25\n广州;40\n深圳;2.500.000\n";

describe("tables as people save them", () => {
  test.each(
    Object.entries({
      clean,
      european,
      "BOM and CRLF": `\ufeff${clean.replaceAll("\n", "\r\n")}`,
      GBK: iconv.encode(clean, "gbk"),
      "UTF-16 with tabs": iconv.encode(clean.replaceAll(",", "\t"), "utf-16"),
      "sep=": `sep=;\n${european}`,
      titles: `销售报表\n单位：元,\n日期,2024-01-31\n\n${clean}`,
      "a title with a comma": `Sales, 2024\n${european}Source: shop, audited\n`,
      "empty rows and columns": clean.replace(/^(.+),(.+)$/gm, ",$1,,$2,\n,,,,"),
      "totals and footnotes": `${clean}合 计,2500940.25\n平均,625235.06\n注：未经审计\n制表人：,张三\n`,
      subtotals: `${clean.replace("广州", "华东小计,900.25\n广州")}Grand Total,2500940.25\n`,
      "a row of units": clean.replace("北京", ",(元)\n北京"),
      "a row of dashes for units": clean.replace("北京", ",-\n北京"),
      "a last name that starts like a footnote": clean.replace("深圳", "*ST深圳"),
      "a total on top": clean.replace("北京", "Total,2500940.25\n北京"),
      "a total with no label": `${clean},2500940.25\n`,
      "a repeated header": clean.replace("广州", "城市,金额\n广州"),
      accounting: '城市, 金额\n北京, "¥1,200.50"\n上海, (¥300.25)\n广州, ４０元\n深圳, 250万\n',
    }),
  )("%s", async (_, content) => {
    const result = await analyse(content);
    expect(result).toMatchObject({ rows: 4, warnings: [], columns: [{ name: "城市", type: "text" }, figures] });
  });

  test("any amounts sum exactly in any notation", { timeout: 30_000 }, async () => {
    const notation = fc.constantFrom(
      [",", "."],
      [".", ","],
      [" ", ","],
      ["\u00a0", ","],
      ["\u202f", ","],
      ["'", "."],
      ["’", "."],
    );
    const sign = fc.constantFrom("-#", "−#", "–#", "－#", "(#)", "#-", "-$#", "# €-");
    const amounts = fc.array(fc.integer({ min: -1e11, max: 1e11 }), { minLength: 1, maxLength: 3 });
    await fc.assert(
      fc.asyncProperty(amounts, notation, sign, async (cents, [group, mark], negative) => {
        const written = cents.map((amount) => {
          const digits = (Math.abs(amount) / 100).toLocaleString("en", { minimumFractionDigits: 2 });
          const text = digits.replace(/[.,]/g, (found) => (found === "." ? mark : group));
          return amount < 0 ? negative.replace("#", () => text) : text;
        });
        expect(await column(written)).toMatchObject({ count: cents.length, sum: cents.reduce((a, b) => a + b) / 100 });
      }),
      { seed: 1, numRuns: 150 },
    );
  });

  test.each([
    [["0.1", "0.2", "-0.3"], { sum: 0 }],
    [["12.5%", "50 %"], { sum: 0.625, unit: "%" }],
    [["1", "N/A", "", "—", "无", "5"], { sum: 6, missing: 4 }],
    [["pending", "1", "5"], { name: "value", sum: 6, missing: 1 }],
    [["1.234", "2,5"], { sum: 1236.5 }],
  ])("reads %j", async (values, expected) => expect(await column(values)).toMatchObject(expected));

  test.each([
    [["2024-01-31", "31.01.2024", "2024年1月31日"], "date"],
    [["20240131", "20240201", "20240202"], "date"],
    [["007", "120"], "identifier"],
    [["110101199003070011", "11010119900307002X"], "identifier"],
    [["$5", "€7"], "mixed"],
  ])("never sums %j", async (values, type) => {
    const result = await column(values);
    expect(result.type).toBe(type);
    expect(result).not.toHaveProperty("sum");
  });

  test.each([
    ["region,2023,2024\nN,1,2\nS,3,5\n", 2, ["region", "2023", "2024"]],
    ["a,a\n1,2\n3,5\n", 2, ["a", "a (2)"]],
    ["x,1\ny,2\nz,7\n", 3, ["Column A", "Column B"]],
    ["amount\n1,5\n2,5\n", 2, ["amount"]],
    ["name,city\nAnn,Rome\nBo,Oslo\n", 2, ["name", "city"]],
    [",a\n0,5\n1,7\n", 2, ["Column A", "a"]],
    ["shop,Q1,,Q2,\n,n,sum,n,sum\nA,1,2,3,4\nB,5,6,7,8\n", 2, ["shop", "Q1 n", "Q1 sum", "Q2 n", "Q2 sum"]],
    ["firm,land,n\nShell,UK,5\nTotal,France,7\nEni,Italy,1\n", 3, ["firm", "land", "n"]],
    ["name,n\nAnn,5\nMax,7\nBo,\n", 3, ["name", "n"]],
  ])("finds the header and rows of %j", async (content, rows, names) => {
    expect(await analyse(content)).toMatchObject({ rows, columns: names.map((name) => ({ name })) });
  });

  test("says what it left out", async () => {
    const { skipped, warnings } = await analyse("Report\nitem,n\na,1\nb,few\nc,2\nTotal,3\n", { skipUnreadable: true });
    expect(skipped).toMatchObject([{ line: 1 }, { line: 6, reason: "totals row" }]);
    expect(warnings.join()).toMatch(/leaves out.*"few" on line 4/);
  });
});

describe("ambiguity", () => {
  test("names the line, the value and the fix, which works", async () => {
    await expect(column(["5", "1.234"])).rejects.toThrow(/"1.234" on line 3.*"decimal"/);
    await expect(column(["1.5", "2,5"])).rejects.toThrow(/mixes decimal marks/);
    expect((await column(["5", "1.234"], { decimal: "," })).sum).toBe(1239);
    expect((await column(["5", "1.234"], { decimal: "." })).sum).toBe(6.234);
  });

  test("two tables need a range", async () => {
    const content = "item,n\na,1\nb,2\n\nshop,cost\nx,10\ny,20\n";
    await expect(analyse(content)).rejects.toThrow(/Line 5.*second table.*"1:3".*"5:"/);
    expect((await analyse(content, { range: "B5:B7" })).columns).toMatchObject([{ name: "cost", sum: 30 }]);
  });
});

describe("workbooks", () => {
  test("reads styles, formulas and numbers stored as text, and lists the other sheets", async () => {
    const row = (style, amount) => [{ value: 45322, style }, { value: 7, style: styles.padded }, amount];
    const file = workbook({
      空: [],
      Cover: [["Exported today"]],
      销售: [
        ["Report"],
        [],
        ["day", "code", { value: 0, type: "s" }],
        row(styles.date, 1.234),
        row(styles.chineseDate, "1,000.5"),
        row(styles.customDate, { formula: "1+1", value: 2 }),
        ["一月", null, { formula: "SUM(C4:C6)", value: 3.234 }],
      ],
      Other: [["n"], [5]],
    });
    expect(await analyse(file)).toMatchObject({
      sheet: "销售",
      otherSheets: ["空", "Cover", "Other"],
      rows: 3,
      columns: [{ type: "date", examples: ["2024-01-31"] }, { type: "identifier" }, { name: "R&D", sum: 1003.734 }],
    });
    expect((await analyse(file, { sheet: "other" })).columns[0].sum).toBe(5);
    await expect(analyse(file, { sheet: "x" })).rejects.toThrow(/no sheet "x".*销售/);
  });

  test("gives no figures for formulas that were never calculated", async () => {
    const result = await analyse(workbook({ S: [["n"], [1], [{ formula: "A2*2" }]] }));
    expect(result.columns).toEqual([{ name: "n", type: "uncalculated", missing: 0, withheld: result.warnings[0] }]);
    expect(result.warnings.join()).toMatch(/Open and save/);
  });
});

describe("refusals", () => {
  const compound = Buffer.from("d0cf11e0a1b11ae1", "hex");
  const withSheet = (xml) => workbook({ S: [] }, { "xl/sheet0.xml": xml });
  test.each([
    [/old \.xls/, () => compound],
    [/encrypted/, () => Buffer.concat([compound, Buffer.from("EncryptedPackage", "utf16le")])],
    [/not a readable xlsx/, () => workbook({ S: [["n"]] }).slice(0, 200)],
    [/neither xlsx nor CSV/, () => "<html><table></table></html>"],
    [/line 2 has a NUL/, () => "a,n\nx\0y,5\n"],
    [/empty/, () => "\n,,\n"],
    [/Line 3 has 3 fields/, () => "a,n\nx,5\ny,1,200\nz,7\n"],
    [/Line 2 is not valid CSV/, () => 'a,n\n"x,5\ny,1\n'],
    [/1,048,576 rows/, () => "1\n".repeat(1_100_000)],
    [/1,048,576 rows/, () => withSheet('<worksheet><row r="2000000"/></worksheet>')],
    [/1,000 columns/, () => `${"a,".repeat(1001)}\n`.repeat(2)],
    [/zip bomb/, () => withSheet(" ".repeat(22_000_000))],
  ])("%s", async (message, content) => expect(analyse(content())).rejects.toThrow(message));

  test("a file that is too large, or absent", async () => {
    const folder = tempFolder({ table: "" });
    truncateSync(join(folder, "table"), 101 * 1024 * 1024);
    await expect(runIn(folder, {})).rejects.toThrow(/100 MB/);
    await expect(runIn(folder, { path: "gone.csv" })).rejects.toThrow(/"gone.csv" cannot be opened/);
  });
});

test("500,000 rows under a title sum without drift", { timeout: 120_000 }, async () => {
  const result = await analyse(`Report\nitem,n\n${"a,0.1\n".repeat(500_000)}`);
  expect(result).toMatchObject({ rows: 500_000, columns: [{}, { sum: 50_000 }] });
});

test("the command line reads an attached file, and no other", { timeout: 60_000 }, async () => {
  const cwd = tempFolder({ "销售.csv": clean, "a.xlsx": workbook({ S: [["n"], [5]] }) });
  const call = (path, ...rest) =>
    runCommand(["call", "excel-analysis", "excel_analysis", JSON.stringify({ path }), ...rest], { cwd });
  expect((await call("销售.csv", "--file", "销售.csv")).json.columns[1]).toEqual(figures);
  expect((await call("a.xlsx", "--file", "a.xlsx")).json.columns[0].sum).toBe(5);
  expect((await call(join(cwd, "a.xlsx"))).status).toBe(1);
});
