import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { Environment } from "../config/config.js";
import type { RemoteModel } from "../config/settings.js";
import { causesOf, SkillgateError } from "../util/errors.js";
import { proxiedFetch } from "../util/proxied-fetch.js";

export interface Endpoint {
  baseUrl: string;
  apiKey?: string;
  model?: string;
}

/** The OpenAI-compatible endpoint that the environment names, if it names one. */
export function endpointFrom(env: Environment): Endpoint | undefined {
  if (!env.OPENAI_BASE_URL && !env.OPENAI_API_KEY) return undefined;
  return {
    baseUrl: baseOf(env.OPENAI_BASE_URL ?? "https://api.openai.com/v1"),
    apiKey: env.OPENAI_API_KEY?.trim(),
    model: env.SKILLGATE_MODEL,
  };
}

/** Where a model that the settings name is: by default, at the environment's endpoint. */
export function endpointOf({ model, baseUrl: given, apiKeyVariable }: RemoteModel, env: Environment): Endpoint {
  const primary = endpointFrom(env);
  const baseUrl = given ? baseOf(given) : primary?.baseUrl;
  if (!baseUrl) throw new SkillgateError(`The model ${model} needs a baseUrl, or OPENAI_BASE_URL.`);
  if (apiKeyVariable && !env[apiKeyVariable])
    throw new SkillgateError(`${apiKeyVariable} is not set, and the model ${model} needs it.`);
  // The first provider's key never goes to another address.
  const shared = baseUrl === primary?.baseUrl ? primary.apiKey : undefined;
  return { baseUrl, model, apiKey: apiKeyVariable ? env[apiKeyVariable]?.trim() : shared };
}

function baseOf(url: string): string {
  return url.trim().replace(/\/(chat\/completions\/?)?$/, "");
}

// Local servers need no key, but the client refuses to start without one.
export async function endpointModel({ baseUrl, apiKey = "none", model }: Endpoint): Promise<BaseChatModel> {
  const { ChatOpenAI } = await import("@langchain/openai");
  model ??= await onlyModel(baseUrl, apiKey);
  return new ChatOpenAI({ model, apiKey, configuration: { baseURL: baseUrl, fetch: proxiedFetch() } });
}

async function onlyModel(baseUrl: string, apiKey: string): Promise<string> {
  let models: string[];
  try {
    const headers = { authorization: `Bearer ${apiKey}` };
    const response = await proxiedFetch()(`${baseUrl}/models`, { headers, signal: AbortSignal.timeout(10_000) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    models = ((await response.json()) as { data: { id: string }[] }).data.map(({ id }) => id);
  } catch (error) {
    const cause = causesOf(error).at(-1)?.message;
    throw new SkillgateError(`Set SKILLGATE_MODEL: the endpoint did not list its models (${cause}).`);
  }
  if (models.length === 1) return models[0] as string;
  throw new SkillgateError(`Set SKILLGATE_MODEL to one of the endpoint's models: ${models.slice(0, 12).join(", ")}`);
}
