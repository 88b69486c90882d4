import { dirname } from "node:path";
import type { MessagePort } from "node:worker_threads";
import type { FromWorker, LocalTool, LocalToolSummary, ToWorker } from "./definition.js";

interface StandardSchema {
  validate(value: unknown): Promise<{ value?: unknown; issues?: { path?: unknown[]; message: string }[] }>;
  jsonSchema?: { input(options: { target: string }): Record<string, unknown> };
}

/** Runs in a worker thread: answers one request at a time for one skill's tools module. */
export function serve(port: MessagePort, path: string, importModule: () => Promise<unknown>): void {
  let running = new AbortController();
  let tools: LocalTool[] | undefined;

  async function answer(request: Exclude<ToWorker, { type: "abort" }>): Promise<unknown> {
    running = new AbortController();
    tools ??= checkExport(await importModule());
    if (request.type === "describe") return Promise.all(tools.map(summarise));
    const tool = tools.find(({ name }) => name === request.tool) as LocalTool;
    const args = await parseArguments(tool, request.args);
    const result = await tool.run(args, { signal: running.signal, skillFolder: dirname(path) });
    return typeof result === "string" ? result : (JSON.stringify(result) ?? "null");
  }

  const reply = (message: FromWorker): void => port.postMessage(message);
  port.on("message", (request: ToWorker) => {
    if (request.type === "abort") return running.abort();
    answer(request)
      .then((value) => reply({ type: "done", value }))
      .catch((error) => reply({ type: "failed", message: String(error?.message ?? error) }));
  });
}

function checkExport(module: unknown): LocalTool[] {
  const exported = (module as { default?: unknown }).default ?? module;
  const tools: Partial<LocalTool>[] = [exported].flat() as Partial<LocalTool>[];
  if (!tools.every((tool) => tool?.name && typeof tool.name === "string" && typeof tool.run === "function")) {
    throw new Error("its default export must be an array of { name, description, parameters, run }.");
  }
  const twin = tools.find((tool, index) => tools.findIndex(({ name }) => name === tool.name) < index);
  if (twin) throw new Error(`it has two tools named "${twin.name}".`);
  return tools as LocalTool[];
}

function standardSchema({ parameters }: LocalTool): StandardSchema | undefined {
  return (parameters as { "~standard"?: StandardSchema } | undefined)?.["~standard"];
}

async function summarise(tool: LocalTool): Promise<LocalToolSummary> {
  const standard = standardSchema(tool);
  const parameters = !standard
    ? (tool.parameters ?? { type: "object", properties: {} })
    : (standard.jsonSchema?.input({ target: "draft-2020-12" }) ??
      (await import("@langchain/core/utils/json_schema")).toJsonSchema(tool.parameters as never));
  return JSON.parse(JSON.stringify({ ...tool, parameters }));
}

// Refinements, defaults and transforms have no JSON Schema form, so a zod schema also parses the arguments.
async function parseArguments(tool: LocalTool, args: Record<string, unknown>): Promise<Record<string, unknown>> {
  const parsed = await standardSchema(tool)?.validate(args);
  if (!parsed?.issues) return (parsed?.value ?? args) as Record<string, unknown>;
  const faults = parsed.issues.map(({ path = [], message }) => `"${path.join(".")}": ${message}.`);
  throw new Error(`Wrong arguments. ${faults.join(" ")}`);
}
