import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { Environment } from "../config.js";
import { causesOf, SkillgateError } from "../errors.js";

export interface Endpoint {
  baseUrl: string;
  apiKey: string;
  model?: string;
}

/** The OpenAI-compatible endpoint that the environment names, if it names one. */
export function endpointFrom(env: Environment): Endpoint | undefined {
  if (!env.OPENAI_BASE_URL && !env.OPENAI_API_KEY) return undefined;
  return {
    baseUrl: (env.OPENAI_BASE_URL ?? "https://api.openai.com/v1").trim().replace(/\/(chat\/completions\/?)?$/, ""),
    // Local servers need no key, but the client refuses to start without one.
    apiKey: env.OPENAI_API_KEY?.trim() ?? "none",
    model: env.SKILLGATE_MODEL,
  };
}

export async function endpointModel(endpoint: Endpoint): Promise<BaseChatModel> {
  const { ChatOpenAI } = await import("@langchain/openai");
  const model = endpoint.model ?? (await onlyModel(endpoint));
  return new ChatOpenAI({ model, apiKey: endpoint.apiKey, configuration: { baseURL: endpoint.baseUrl } });
}

async function onlyModel({ baseUrl, apiKey }: Endpoint): Promise<string> {
  let models: string[];
  try {
    const headers = { authorization: `Bearer ${apiKey}` };
    const response = await fetch(`${baseUrl}/models`, { headers, signal: AbortSignal.timeout(10_000) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    models = ((await response.json()) as { data: { id: string }[] }).data.map(({ id }) => id);
  } catch (error) {
    const cause = causesOf(error).at(-1)?.message;
    throw new SkillgateError(`Set SKILLGATE_MODEL: the endpoint did not list its models (${cause}).`);
  }
  if (models.length === 1) return models[0] as string;
  throw new SkillgateError(`Set SKILLGATE_MODEL to one of the endpoint's models: ${models.slice(0, 12).join(", ")}`);
}
