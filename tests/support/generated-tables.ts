// Seeded tables whose true figures are known, with the totals, ratios, units and awkward labels of real ones.
import fc from "fast-check";
import Papa from "papaparse";
import { styles, workbook } from "./workbooks.js";

const languages = [
  {
    header: ["Region", "Item", "Sales", "Units", "Price", "Margin"],
    groups: ["East", "West", "North", "South"],
    names: ["Bread", "Milk", "Eggs", "Rice", "Tea", "Salt", "Oil", "Soap", "Jam", "Figs"],
    awkward: [
      "All-purpose flour",
      "Total Wine",
      "Sum of Us",
      "All Saints",
      "Max",
      "Overall Ltd",
      "Average Joe",
      "Total",
    ],
    totals: ["Total", "Grand Total", "TOTAL:", "All regions", "Overall", "", "Company"],
    subtotals: ["# total", "Subtotal", "Total #", "", "#"],
    mean: "Average",
    title: "Sales report",
    unreadable: ["about 50", "12-15", "#REF!"],
    scaled: (value) => (value >= 1e6 ? `$${value / 1e6}M` : `$${value / 1e3}K`),
    money: (text) => `$${text}`,
  },
  {
    header: ["地区", "品名", "销售额", "数量", "单价", "毛利率"],
    groups: ["华东", "华北", "华南", "西南"],
    names: ["面包", "牛奶", "鸡蛋", "大米", "茶叶", "食盐", "香油", "肥皂", "果酱", "红枣"],
    awkward: ["全麦面粉", "总统黄油", "合计器", "全国地图", "汇总表用纸", "小计算器", "平均律琴谱"],
    totals: ["合计", "总 计", "全国", "合计（元）", "", "集团"],
    subtotals: ["#小计", "小计", "# 汇总", "", "#"],
    mean: "平均",
    title: "销售报表",
    unreadable: ["约50", "五十", "见附表"],
    scaled: (value) => `${value / 1e4}万`,
    money: (text) => `${text}元`,
  },
];

const round = (value, places = 2) => Number(value.toFixed(places));
const sumOf = (rows, column) =>
  round(
    rows.reduce((sum, row) => sum + (row[column] ?? 0), 0),
    6,
  );

/** Gives a file, its number of data rows, and each numeric column's sum. `isFlawed` tables may rightly be withheld. */
export function generateTable(seed) {
  const draws = fc.sample(fc.noBias(fc.nat(2 ** 30)), { seed, numRuns: 500 });
  const below = (limit) => draws.pop() % limit;
  const pick = (items) => items[below(items.length)];
  const words = pick(languages);
  const [isXlsx, hasGroupColumn, isOnTop] = [below(3) === 0, below(2) === 0, below(4) === 0];
  const notation = pick(["plain", "plain", "small", "money", "scaled"]);
  const columns = pick([[0], [0, 1], [0, 2, 3], [0, 1, 2, 3], [1, 3]]);
  const sales = () =>
    notation === "small"
      ? 1 + below(20)
      : notation === "scaled"
        ? (1 + below(300)) * 1e4
        : (100 + below(900_000)) / 100;
  const groups = words.groups.slice(0, 1 + below(4)).map((group) => ({
    group,
    rows: Array.from({ length: 2 + below(5) }, () => [
      sales(),
      1 + below(400),
      (50 + below(2000)) / 100,
      (1 + below(60)) / 100,
    ]),
  }));
  const data = groups.flatMap(({ rows }) => rows);
  if (columns.length > 1 && below(5) === 0) pick(data)[columns[1]] = null;

  function show(value, column) {
    if (value === null) return pick([null, "N/A", "-"]);
    if (column === 3) return isXlsx ? { value, style: styles.percent } : `${round(value * 100)}%`;
    if (column === 0 && notation === "scaled") return words.scaled(value);
    if (column !== 0 || notation !== "money") return value;
    return isXlsx
      ? { value, style: styles.dollar }
      : words.money(value.toLocaleString("en", { minimumFractionDigits: 2 }));
  }
  const line = (group, name, values) => [
    ...(hasGroupColumn ? [group || null] : []),
    name || null,
    ...columns.map((column) => show(values[column], column)),
  ];
  const meanOf = (rows, column) => round(sumOf(rows, column) / rows.filter((row) => row[column] !== null).length);
  const summary = (label, values) => (hasGroupColumn ? line(label, "", values) : line("", label, values));
  const totalOf = (rows) => [sumOf(rows, 0), sumOf(rows, 1), meanOf(rows, 2), meanOf(rows, 3)];

  const subtotal = groups.length > 1 && below(2) ? pick(words.subtotals) : undefined;
  const dataLines = [];
  const body = groups.flatMap(({ group, rows }) => {
    const lines = rows.map((row) => line(group, pick(below(12) ? words.names : words.awkward), row));
    dataLines.push(...lines);
    if (subtotal === undefined) return lines;
    const total = summary(subtotal.replace("#", group), totalOf(rows));
    return isOnTop ? [total, ...lines] : [...lines, total];
  });
  const flaw = pick([...Array(18).fill(undefined), "stale total", "unreadable value"]);
  if (flaw === "stale total") {
    body.push(
      summary(
        words.totals[0],
        totalOf(data).map((value) => round(value * 1.07 + 1)),
      ),
    );
  } else if (below(4)) body[isOnTop ? "unshift" : "push"](summary(pick(words.totals), totalOf(data)));
  if (!flaw && below(8) === 0)
    body.push(
      summary(
        words.mean,
        [0, 1, 2, 3].map((column) => meanOf(data, column)),
      ),
    );
  if (flaw === "unreadable value") pick(dataLines)[hasGroupColumn ? 2 : 1] = pick(words.unreadable);

  const names = columns.map((column) => words.header[2 + column]);
  const header = [...words.header.slice(hasGroupColumn ? 0 : 1, 2), ...names];
  const lines = [...(below(4) ? [] : [[words.title], []]), header, ...body];
  return {
    content: isXlsx ? workbook({ Sheet1: lines }) : Papa.unparse(lines),
    lines,
    isFlawed: flaw !== undefined,
    rows: data.length,
    sums: Object.fromEntries(columns.map((column, at) => [names[at], sumOf(data, column)])),
  };
}

/** Sorts a result's figures into right, withheld with a reason, and wrong. */
export function judge(table, result) {
  return Object.entries(table.sums).map(([name, sum]) => {
    const column = result.columns.find((each) => each.name === name);
    if (column?.withheld || result.assumed.some((note) => note.startsWith(`"${name}" is read as text`)))
      return "withheld";
    return column?.sum === sum && [null, table.rows].includes(result.rows) ? "right" : "wrong";
  });
}
