import { readFile, stat } from "node:fs/promises";
import { LimitError, limits, megabyte } from "./limits.ts";
import { columnIndex, filledCells, type Report, type Request, type Row, type Sheet } from "./sheet.ts";

async function readBytes(file: string, shownPath: string): Promise<Buffer> {
  const info = await stat(file).catch((error: NodeJS.ErrnoException) => {
    throw new Error(`"${shownPath}" cannot be opened (${error.code}). Check its name, or ask the user to attach it.`);
  });
  if (!info.isFile()) throw new Error(`"${shownPath}" is not a file.`);
  if (info.size > limits.fileBytes) throw new LimitError(limits.fileBytes / megabyte, "MB");
  return readFile(file);
}

function crop(rows: Row[], range: string): Row[] {
  const match = /^([A-Z]{0,3})(\d+):([A-Z]{0,3})(\d*)$/.exec(range.toUpperCase().replace(/[$\s]/g, ""));
  if (!match) throw new Error(`"${range}" is not a range. Write it as "B3:F90", "3:90" or "3:".`);
  const [, left, top, right, bottom] = match;
  const [first, last] = [columnIndex(left || "A"), right ? columnIndex(right) : Number.POSITIVE_INFINITY];
  return rows
    .filter(({ line }) => line >= Number(top) && (!bottom || line <= Number(bottom)))
    .map((row) => ({ ...row, cells: row.cells.slice(0, last + 1).fill(undefined, 0, first) }))
    .filter((row) => filledCells(row).length);
}

/** Goes by the content, since exports often name a CSV file .xls. */
export async function readSheet(file: string, request: Request, report: Report): Promise<Sheet> {
  const bytes = await readBytes(file, request.path);
  const signature = bytes.toString("hex", 0, 4);
  if (signature === "d0cf11e0") {
    throw new Error(
      bytes.includes("EncryptedPackage", 0, "utf16le")
        ? "The workbook is encrypted. Remove its password in Excel (File > Info > Protect Workbook), and save it again."
        : "The file is in the old .xls format, which is not supported. Save it from Excel as .xlsx or CSV.",
    );
  }
  const sheet =
    signature === "504b0304"
      ? await (await import("./read-xlsx.ts")).readXlsx(bytes, request.sheet, report)
      : (await import("./read-csv.ts")).readCsv(bytes, request.encoding, report);
  if (request.sheet && !sheet.name) report.assumed.push('A CSV file has no sheets, so "sheet" was ignored.');
  if (request.range) sheet.rows = crop(sheet.rows, request.range);
  if (!sheet.rows.length)
    throw new Error(request.range ? `The range ${request.range} is empty.` : "The file is empty.");
  return sheet;
}
