import { strToU8, zipSync } from "fflate";

const relations = (items) =>
  `<Relationships>${items.map(([type, target], at) => `<Relationship Id="r${at}" Type="http://x/${type}" Target="${target}"/>`).join("")}</Relationships>`;

function cellXml(cell, reference) {
  if (cell === null) return "";
  if (typeof cell === "string") return `<c r="${reference}" t="inlineStr"><is><t>${cell}</t></is></c>`;
  const { value, formula, style = 0, type = "n" } = typeof cell === "number" ? { value: cell } : cell;
  return `<c r="${reference}" s="${style}" t="${type}">${formula ? `<f>${formula}</f>` : ""}<v>${value ?? ""}</v></c>`;
}

const rowXml = (cells, at) =>
  `<row r="${at + 1}">${cells.map((cell, column) => cellXml(cell, String.fromCharCode(65 + column) + (at + 1))).join("")}</row>`;

const mergesXml = ({ merges = [] }) => merges.map((range) => `<mergeCell ref="${range}"/>`).join("");

export const styles = {
  date: 1,
  chineseDate: 2,
  customDate: 3,
  padded: 4,
  percent: 5,
  dollar: 6,
  euro: 7,
  yuan: 8,
  duration: 9,
};

/** An xlsx file from `{ name: rows }`. A cell is text, a number, null or `{ value, formula, style, type }`. */
export function workbook(sheets, parts = {}) {
  const names = Object.keys(sheets);
  const files = {
    "_rels/.rels": relations([["officeDocument", "xl/workbook.xml"]]),
    "xl/workbook.xml": `<workbook><sheets>${names.map((name, at) => `<sheet name="${name}" r:id="r${at}"/>`).join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": relations([
      ...names.map((_, at) => ["worksheet", `sheet${at}.xml`]),
      ["styles", "/xl/styles.xml"],
      ["sharedStrings", "strings.xml"],
    ]),
    "xl/strings.xml": "<sst><si><r><t>R&amp;</t></r><r><t>D</t></r><rPh><t>x</t></rPh></si></sst>",
    "xl/styles.xml":
      '<styleSheet><numFmts><numFmt numFmtId="164" formatCode="yyyy&quot;年&quot;m&quot;月&quot;"/><numFmt numFmtId="165" formatCode="00000"/>' +
      '<numFmt numFmtId="166" formatCode="&quot;$&quot;#,##0.00"/><numFmt numFmtId="167" formatCode="#,##0.00\\ [$€-407]"/><numFmt numFmtId="168" formatCode="[$¥-804]#,##0"/></numFmts>' +
      `<cellXfs>${[0, 14, 31, 164, 165, 10, 166, 167, 168, 46].map((id) => `<xf numFmtId="${id}"/>`).join("")}</cellXfs></styleSheet>`,
    ...Object.fromEntries(
      names.map((name, at) => [
        `xl/sheet${at}.xml`,
        `<worksheet><sheetData>${sheets[name].map(rowXml).join("")}</sheetData>${mergesXml(sheets[name])}</worksheet>`,
      ]),
    ),
    ...parts,
  };
  return zipSync(Object.fromEntries(Object.entries(files).map(([path, xml]) => [path, strToU8(xml)])));
}
