import type { Request } from "./lib/sheet.ts";

async function run(request: Request, context: { resolvePath(path: string): Promise<string> }): Promise<object> {
  const file = await context.resolvePath(request.path);
  // Imported on first use, so that loading the skill stays quick.
  const { analyse } = await import("./lib/analyse.ts");
  return analyse(file, request);
}

export default [
  {
    name: "excel_analysis",
    description:
      "Gives the rows, columns and missing values of an xlsx or CSV file, " +
      "and each numeric column's count, sum, mean, minimum, quartiles and maximum.",
    readOnly: true,
    timeoutSeconds: 120,
    parameters: {
      type: "object",
      properties: {
        path: { type: "string", description: 'Such as "sales.xlsx"' },
        sheet: { type: "string", description: "A sheet's name. Default: the first with data" },
        decimal: { type: "string", enum: [".", ","], description: "The decimal mark, only if an error asks for it" },
        range: { type: "string", description: 'Only to pick a table, header first: "B3:F90", "3:90" or "3:"' },
        encoding: { type: "string", description: 'Only if a CSV comes out garbled, such as "big5"' },
      },
      required: ["path"],
    },
    run,
  },
];
