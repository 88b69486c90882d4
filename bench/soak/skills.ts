import { join } from "node:path";
import { faultyServer } from "../../tests/support/faulty-server.mjs";
import { skillFile, writeFiles } from "../../tests/support/files.js";

/** Writes the soak's skills. `pay` and the stdio server both append their calls to `log`. */
export function writeSkills(root: string, log: string, httpUrl: string): string {
  const tools = `import { appendFileSync } from "node:fs";
    const parameters = { type: "object", properties: { text: { type: ["string", "null"] }, more: { type: "array" } } };
    const pay = ({ text }) => appendFileSync(${JSON.stringify(log)}, JSON.stringify({ tool: "pay", text }) + "\\n");
    const wait = (_args, { signal }) => new Promise((resolve) => signal.addEventListener("abort", resolve));
    export default [
      { name: "look", description: "Looks.", parameters, readOnly: true, run: () => "天气晴朗。".repeat(80) },
      { name: "pay", description: "Pays.", parameters, run: (args) => (pay(args), "paid") },
      { name: "wait", description: "Waits.", readOnly: true, run: wait },
    ];`;
  return writeFiles(join(root, "skills"), {
    ...Object.fromEntries(["local", "stdio", "http", "broken"].map((name) => [`${name}/SKILL.md`, skillFile(name)])),
    "local/tools.mjs": tools,
    "stdio/mcp.json": { stdio: faultyServer(log, "stubborn") },
    "http/mcp.json": { http: { url: httpUrl, toolSettings: { hang: { timeoutSeconds: 1 } } } },
    "broken/mcp.json": { broken: { command: process.execPath, args: ["-e", "process.exit(1)"] } },
  });
}
