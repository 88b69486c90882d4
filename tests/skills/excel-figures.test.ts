import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { limits } from "../../skills/excel-analysis/lib/limits.ts";
import tools from "../../skills/excel-analysis/tools.ts";
import { tempFolder } from "../support/files.js";
import { generateTable, judge } from "../support/generated-tables.js";
import { styles, workbook } from "../support/workbooks.js";

function run(tool, content, args) {
  const folder = tempFolder({ table: typeof content === "string" ? content.replaceAll(" / ", "\n") : content });
  return tool.run({ path: "table", ...args }, { resolvePath: async (path) => join(folder, path) });
}
const analyse = (content, args) => run(tools[0], content, args);
const query = (content, sql, args) => run(tools[1], content, { sql, ...args });
const regions = "Region,Sales,Price,Margin / A,10,2,10% / B,20,3,20%";

describe("the first numeric column's sum", () => {
  test.each([
    ['Firm,Raised / A,$1.2M / B,"$850,000" / C,$3M / D,"$400,000"', 5_450_000],
    ["Name,Fans / A,1.5k / B,2M / C,700 / D,1 billion", 1_002_002_200],
    ["公司,融资 / 甲,1.2亿 / 乙,3千万 / 丙,500万元", 155_000_000],
    ["Rope,Length / A,5m / B,7 m", 12],
    ["地区,人口,出生率,死亡率 / 全国,600,6.8,7.4 / 北京,100,5.7,5.7 / 天津,200,4.8,6.4 / 河北,300,6.1,7.8", 600],
    [`${regions} / C,30,4,30% / D,5,5,10% / ,65,3.5,17.5%`, 65],
    [`${regions} / 华东小计,30,2.5,15% / C,30,4,30% / D,5,5,10% / 华北小计,35,4.5,20% / 总计,65,3.5,17.5%`, 65],
    ["Product,Qty / Bread,1 / All-purpose flour,1 / Milk,2 / Eggs,12", 16],
    ["商品,金額 / a,120 / b,340 / 計,460", 460],
    ["상품,금액 / a,120 / b,340 / 합계,460", 460],
    ["Product,Qty / A,100 / B,200 / C,300", 600],
    ["Firm,Staff / Shell,500 / Total,317 / Eni,120 / BP,431 / Grand total,1368", 1368],
    ["Land,People,Area / Benelux,2931,746 / Belgium,1159,305 / Netherlands,1708,415 / Luxembourg,64,26", 2931],
    ["Land,Share / A,33.3 / B,33.3 / C,33.3 / Total,100.0", 99.9],
    ["项目,金额 / 工资,5210 / 其中：奖金,800 / 房租,1337 / 合计,6547", 6547],
    ["Day,n / 45296,3 / 45337,9 / 45376,5", 17],
    ["Dept,Staff,Pay / All departments,60,51.2 / A,10,40 / B,20,50 / C,30,55.7", 60],
    ["Region,Sales / A,10 / B,20 / Total,30 / Average,15 / Max,20 / Min,10", 30],
    ["商品,数量 / 面包,1 / 牛奶,2 / 全麦面粉,3 / 鸡蛋,12", 18],
    ["Day,Mobile / Mon,1200 / Tue,950 / Wed,1430", 3580],
    ["Rep,Year to date / A,45200 / B,38100 / C,51000", 134_300],
    ["Name,Q1,Q2 / Ann,TBD,TBD / Bo,5,6 / Cy,7,9", 12],
    ['Day,Amount / a,$+1500 / b,($900.23) / c,"-$1,287" / d,\'-5.00 / e,$-42.55', -734.78],
  ])("of %s is %d", async (table, sum) => {
    expect((await analyse(table)).columns.find(({ type }) => type === "number").sum).toBe(sum);
  });
});

describe("a figure is withheld until an argument settles it", () => {
  test.each([
    ["Item,n / a,14 / b,23 / Total,40", { skipLines: "4" }, 37],
    ["Item,n / a,14 / b,23 / Total,40", { countLines: "4" }, 77],
    ["地区,人口 / 全国,1400 / 北京,22 / 天津,14", { skipLines: "2" }, 36],
    ["Item,n / a,147 / b,231 / c,52 / Netto,430", { skipLines: "5" }, 430],
    ["Item,n / a,14 / b,about 20 / c,3", { skipUnreadable: true }, 17],
    ["Item,n / a,14 / b,#REF! / c,3", { skipUnreadable: true }, 17],
  ])("%s with %j", async (table, args, sum) => {
    const { columns, warnings } = await analyse(table);
    expect(columns[1]).not.toHaveProperty("sum");
    expect(columns[1].withheld).toContain(Object.keys(args)[0]);
    expect(warnings.join()).toMatch(/line \d/i);
    expect((await analyse(table, args)).columns[1].sum).toBe(sum);
  });
});

test.each([
  "Item,Weight / a,2kg / b,500 / c,1kg",
  "Item,Rate / a,5% / b,7",
  "Item,Cost / a,$5 / b,$7 CAD",
  "项目,金额（万元） / 甲,3 / 乙,5万",
  "Item,Amount,Currency / a,5,USD / b,700,JPY",
  workbook({
    S: [["Item", "Cost"], ...["dollar", "euro", "yuan"].map((unit) => [unit, { value: 5, style: styles[unit] }])],
  }),
])("mixed units are not added up (%#)", async (table) => {
  const column = (await analyse(table)).columns[1];
  expect(column.type).toBe("mixed");
  expect(column).not.toHaveProperty("sum");
});

test.each(["TBD", "absent"])("a first row with %s for its figures is a row", async (word) => {
  const result = await analyse(`Name,Q1,Q2 / Ann,${word},${word} / Bo,5,6 / Cy,7,9`);
  expect(result).toMatchObject({ rows: 3, columns: [{ name: "Name" }, { name: "Q1" }, { name: "Q2" }] });
});

test("a row with one averaged cell is counted", async () => {
  const rows = [
    ["Name", "Age", "Score"],
    ["Ann", 31, 80],
    ["Bo", 45, 90],
    ["Cy", 28, { formula: "AVERAGE(C2:C3)", value: 85 }],
  ];
  expect(await analyse(workbook({ S: rows }))).toMatchObject({ rows: 3, columns: [{}, { sum: 104 }, { sum: 255 }] });
});

test("elapsed times add up past a day", async () => {
  const rows = [32.25, 8, 7.5].map((hours, at) => [`job ${at}`, { value: hours / 24, style: styles.duration }]);
  expect((await analyse(workbook({ S: [["Job", "Time"], ...rows] }))).columns[1]).toMatchObject({
    sum: 47.75,
    unit: "h",
  });
});

test("a total in one column alone is left out, and a format's currency is the unit", async () => {
  const dollars = (value) => ({ value, style: styles.dollar });
  const rows = [
    ["Item", "Count", "Total"],
    ["Tea", 20, dollars(100)],
    ["Desk", 5, dollars(5995)],
    ["Tyre", 8, dollars(1592)],
    [null, null, dollars(7687)],
  ];
  expect(await analyse(workbook({ S: rows }))).toMatchObject({
    rows: 3,
    columns: [{}, { sum: 33 }, { sum: 7687, unit: "$" }],
  });
});

test("a category named All is counted, though some of its rows add up by chance", async () => {
  const amounts = Array.from({ length: 3000 }, (_, at) => 1 + (((at * at * 7919) % 1009) % 50));
  const lines = amounts.map((amount, at) => `order ${at},${at % 7 === 3 ? "All" : "Web"},${amount}`);
  const { columns } = await analyse(`Order,Channel,Qty\n${lines.join("\n")}`);
  expect(columns[2].sum).toBe(amounts.reduce((a, b) => a + b));
});

test("a total with no label is found under rows that years name", async () => {
  expect((await analyse("Year,Sales / 2021,10 / 2022,25 / 2023,30 / ,65")).columns[1].sum).toBe(65);
});

test.each([
  ["Item,Amount / Revenue,1000 / COGS,-400 / Gross profit,600 / Opex,-250 / Net income,350", 350],
  ["项目,金额 / 收入,1230 / 成本,-417 / 毛利,813 / 费用,-256 / 净利润,557", 557],
])("the balances in %s are not added to their parts", async (table, sum) => {
  expect([sum, undefined]).toContain((await analyse(table)).columns[1].sum);
});

test("phone numbers are still codes", async () => {
  expect((await analyse("Name,Mobile / A,13812345678 / B,13987654321")).columns[1].type).toBe("identifier");
});

test("in generated tables no figure is wrong, and 95% are given", { timeout: 120_000 }, async () => {
  const verdicts = [];
  for (let seed = 1; seed <= 300; seed++) {
    const table = generateTable(seed);
    const found = judge(table, await analyse(table.content));
    expect(found, `seed ${seed}`).not.toContain("wrong");
    if (!table.isFlawed) verdicts.push(...found);
  }
  expect(verdicts.filter((verdict) => verdict === "right").length / verdicts.length).toBeGreaterThan(0.95);
});

describe("excel_query", { timeout: 30_000 }, () => {
  const sales = "Region,Day,Sales / East,2024/1/5,$1.5K / West,2024/10/1,$0.10 / West,2024/2/1,$0.20 / Total,,$1500.30";

  test("groups the numbers as they were understood, without totals", async () => {
    const sql = "SELECT region, SUM(sales), MAX(day) FROM data GROUP BY 1 ORDER BY 2 DESC";
    expect(await query(sales, sql)).toMatchObject({
      skipped: [{ line: 5 }],
      rows: [
        ["East", 1500, "2024-01-05"],
        ["West", 0.3, "2024-10-01"],
      ],
    });
  });

  test("the region NA is not an empty one", async () => {
    const { rows } = await query(
      "Region,n / EU,4 / NA,5 / ,2 / NA,8 / EU,3",
      "SELECT Region, SUM(n) FROM data GROUP BY 1",
    );
    expect(rows).toEqual([
      [null, 2],
      ["EU", 7],
      ["NA", 13],
    ]);
  });

  test("a group that is named only on its first row has all of its rows, if subtotals or an argument say so", async () => {
    const groups = ["华东,上海,120 / ,杭州,85", "华南,广州,110 / ,深圳,130"];
    const sql = "SELECT 地区, SUM(销量) FROM data GROUP BY 1 ORDER BY 2 DESC LIMIT 1";
    const withSubtotals = `地区,城市,销量 / ${groups[0]} / ,小计,205 / ${groups[1]} / ,小计,240 / 合计,,445`;
    const bare = `地区,城市,销量 / ${groups.join(" / ")}`;
    expect(await query(withSubtotals, sql)).toMatchObject({ rows: [["华南", 240]], assumed: [expect.any(String)] });
    await expect(query(bare, sql)).rejects.toThrow(/line 3.*fillDown/);
    expect((await query(bare, sql, { fillDown: true })).rows).toEqual([["华南", 240]]);
    expect((await query(bare, sql, { fillDown: false })).rows).toEqual([[null, 215]]);
  });

  test("a merged label belongs to each of its rows", async () => {
    const rows = [
      ["Region", "Item", "n"],
      ["East", "a", 5],
      [null, "b", 7],
      ["West", "c", 9],
    ];
    const file = workbook({ S: Object.assign(rows, { merges: ["A2:A3"] }) });
    expect((await query(file, "SELECT Region, SUM(n) FROM data GROUP BY 1")).rows).toEqual([
      ["East", 12],
      ["West", 9],
    ]);
  });

  test.each([
    ["k,n / a,5 / b,about 7 / c,1", "k <> 'b'", /"about 7" on line 3.*skipUnreadable/],
    ["k,n / a,$5 / b,€7 / c,$1", `"n unit" = '$'`, /mixes units/],
  ])("adds up %s only where %s", async (table, filter, message) => {
    await expect(query(table, "SELECT SUM(n * 1) FROM data")).rejects.toThrow(message);
    expect((await query(table, `SELECT SUM(n) FROM data WHERE ${filter}`)).rows).toEqual([[6]]);
  });

  test.each([
    ["SELECT SUM(Region) FROM data", /"East" is not a number/],
    ['SELECT SUM("Region" * Sales) FROM data', /cannot be calculated with/],
    ["SELECT x FROM sales", /The table is data, with the columns "Region"/],
    ["ATTACH ':memory:' AS other", /Only one SELECT/],
    ["WITH x AS (SELECT 1) DELETE FROM stored", /Only one SELECT/],
    ["SELECT 1; SELECT 2", /more than one statement/],
    ["SELECT load_extension('none')", /not authorized/],
  ])("refuses %s", (sql, message) => expect(query(sales, sql)).rejects.toThrow(message));

  test("refuses a table with a row that may be a total", async () => {
    await expect(query("k,n / a,14 / b,23 / Total,40", "SELECT SUM(n) FROM data")).rejects.toThrow(/skipLines/);
  });

  test("limits rows and time", async () => {
    const endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT";
    expect((await query(sales, `${endless} n FROM c`)).truncated).toMatch(/first 200 rows/);
    const usual = limits.query;
    limits.query = { ...usual, seconds: 0.05 };
    onTestFinished(() => {
      limits.query = usual;
    });
    await expect(query(sales, `${endless} COUNT(*) FROM c`)).rejects.toThrow(/past the limit of 0.05 s/);
  });
});
