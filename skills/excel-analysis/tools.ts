import type { Request } from "./lib/sheet.ts";

interface Context {
  signal?: AbortSignal;
  resolvePath(path: string): Promise<string>;
}

const path = { type: "string", description: 'Such as "sales.xlsx"' };
const ifAsked = "Only if a result asks for it";
const readingOptions = {
  sheet: { type: "string", description: "A sheet's name. Default: the first with data" },
  range: { type: "string", description: 'Only to pick a table, header first: "B3:F90", "3:90" or "3:"' },
  encoding: { type: "string", description: 'Only if a CSV comes out garbled, such as "big5"' },
  decimal: { type: "string", enum: [".", ","], description: ifAsked },
  skipLines: { type: "string", description: ifAsked },
  countLines: { type: "string", description: ifAsked },
  skipUnreadable: { type: "boolean", description: ifAsked },
};

// The readers are imported on first use, so that loading the skill stays quick.
export default [
  {
    name: "excel_analysis",
    description:
      "Gives each column's total (sum), average, median, minimum, maximum and missing values " +
      "for an xlsx or CSV file. Use this first.",
    readOnly: true,
    timeoutSeconds: 120,
    parameters: { type: "object", properties: { path, ...readingOptions }, required: ["path"] },
    async run(request: Request, context: Context): Promise<object> {
      const { analyse } = await import("./lib/analyse.ts");
      return analyse(await context.resolvePath(request.path), request);
    },
  },
  {
    name: "excel_query",
    description: "Groups, filters or ranks the rows of an xlsx or CSV file with SQL.",
    readOnly: true,
    timeoutSeconds: 120,
    parameters: {
      type: "object",
      properties: {
        path,
        sql: { type: "string", description: "One SQLite SELECT. The table is named data" },
        ...readingOptions,
        fillDown: { type: "boolean", description: ifAsked },
      },
      required: ["path", "sql"],
    },
    async run(request: Request & { sql: string }, context: Context): Promise<object> {
      const { query } = await import("./lib/query.ts");
      return query(await context.resolvePath(request.path), request, context.signal);
    },
  },
];
