import { dirname } from "node:path";
import type { MessagePort } from "node:worker_threads";
import { proxiedFetch } from "../../../util/proxied-fetch.js";
import type { FromWorker, Job, LocalTool, LocalToolSummary, Outcome, Services, ToWorker } from "./definition.js";

interface StandardSchema {
  validate(value: unknown): Promise<{ value?: unknown; issues?: { path?: unknown[]; message: string }[] }>;
  jsonSchema?: { input(options: { target: string }): Record<string, unknown> };
}

/** Runs in a worker thread: answers one request at a time for one skill's tools module. */
export function serve(port: MessagePort, path: string, importModule: () => Promise<unknown>): void {
  // The thread has its own globals, so the host's fetch stays as it is.
  globalThis.fetch = proxiedFetch();
  let running = new AbortController();
  let tools: LocalTool[] | undefined;
  let lastId = 0;
  const needs = new Map<number, (outcome: Outcome) => void>();
  const send = (message: FromWorker): void => port.postMessage(message);

  const need =
    (service: keyof Services) =>
    (...args: unknown[]): Promise<never> =>
      new Promise((resolve, reject) => {
        needs.set(++lastId, (outcome) =>
          "error" in outcome ? reject(new Error(outcome.error)) : resolve(outcome.value as never),
        );
        send({ type: "need", id: lastId, service, args });
      });

  async function work(job: Job): Promise<unknown> {
    running = new AbortController();
    tools ??= checkExport(await importModule());
    if (job.type === "describe") return Promise.all(tools.map(summarise));
    const tool = tools.find(({ name }) => name === job.tool) as LocalTool;
    const result = await tool.run(await parseArguments(tool, job.args), {
      signal: running.signal,
      skillFolder: dirname(path),
      call: need("call"),
      resolvePath: need("resolvePath"),
      writeFile: need("writeFile"),
    });
    return typeof result === "string" ? result : (JSON.stringify(result) ?? "null");
  }

  port.on("message", (message: ToWorker) => {
    if (message.type === "abort") running.abort();
    else if (message.type === "served") {
      needs.get(message.id)?.(message);
      needs.delete(message.id);
    } else {
      work(message)
        .then((value) => send({ type: "done", value }))
        .catch((error) => send({ type: "done", error: String(error?.message ?? error) }));
    }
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
