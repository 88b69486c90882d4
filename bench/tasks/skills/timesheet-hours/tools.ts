import { readFileSync } from "node:fs";

interface Query {
  path: string;
  person?: string;
  project?: string;
}

const minutesOf = (time = ""): number => Number(time.slice(0, 2)) * 60 + Number(time.slice(3));
const fits = (cell = "", filter = ""): boolean => cell.toLowerCase().includes(filter.toLowerCase());

export default [
  {
    name: "sum_hours",
    description: "Sum the worked hours in a timesheet CSV, less breaks.",
    readOnly: true,
    parameters: {
      type: "object",
      properties: {
        path: { type: "string", description: "The timesheet file" },
        person: { type: "string", description: "Only this person's shifts" },
        project: { type: "string", description: "Only this project's shifts" },
      },
      required: ["path"],
    },
    async run({ path, person, project }: Query, context: { resolvePath(path: string): string }): Promise<object> {
      const lines = readFileSync(await context.resolvePath(path), "utf8")
        .trim()
        .split("\n")
        .slice(1);
      const shifts = lines
        .map((line) => line.split(","))
        .filter((row) => fits(row[1], person) && fits(row[2], project));
      if (!shifts.length) throw new Error("No shift matches. Check the person and project, or leave them out.");
      const minutes = shifts.reduce((sum, row) => sum + minutesOf(row[4]) - minutesOf(row[3]) - Number(row[5]), 0);
      return { person, project, shifts: shifts.length, hours: Number((minutes / 60).toFixed(2)) };
    },
  },
];
