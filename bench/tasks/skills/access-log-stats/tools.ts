import { readFileSync } from "node:fs";

interface Query {
  file: string;
  endpoint?: string;
}

export default [
  {
    name: "analyze_log",
    description: "Count the requests and errors in an access log, and average their response times.",
    readOnly: true,
    parameters: {
      type: "object",
      properties: {
        file: { type: "string", description: "Path of the log" },
        endpoint: { type: "string", description: "Only requests to this URL path" },
      },
      required: ["file"],
    },
    async run({ file, endpoint = "" }: Query, context: { resolvePath(path: string): string }): Promise<object> {
      const lines = readFileSync(await context.resolvePath(file), "utf8")
        .trim()
        .split("\n");
      const requests = lines.map((line) => line.split(" ")).filter((fields) => fields[2]?.includes(endpoint));
      if (!requests.length) throw new Error(`The log has no request to "${endpoint}". Leave endpoint out to see all.`);
      const total = requests.reduce((sum, fields) => sum + Number.parseInt(fields[4] ?? "", 10), 0);
      const errors = requests.filter((fields) => Number(fields[3]) >= 500).length;
      return { requests: requests.length, errors, average_ms: Math.round(total / requests.length) };
    },
  },
];
