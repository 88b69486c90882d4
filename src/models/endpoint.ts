import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { Environment } from "../config/config.js";
import type { RemoteModel } from "../config/settings.js";
import { causesOf, SkillgateError } from "../util/errors.js";
import { proxiedFetch } from "../util/proxied-fetch.js";

export interface Endpoint {
  baseUrl: string;
  apiKey?: string;
  model?: string;
  /** The operator's additions to every request. */
  body?: Record<string, unknown>;
  headers?: Record<string, string>;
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

export async function endpointModel(endpoint: Endpoint, env: Environment): Promise<BaseChatModel> {
  // Local servers need no key, but the client refuses to start without one.
  const { baseUrl, apiKey = "none", body } = endpoint;
  const { ChatOpenAI } = await import("@langchain/openai");
  const headers = withVariables(endpoint.headers ?? {}, env);
  const model = endpoint.model ?? (await onlyModel(baseUrl, { authorization: `Bearer ${apiKey}`, ...headers }));
  const configuration = { baseURL: baseUrl, defaultHeaders: headers, fetch: proxiedFetch() };
  return new ChatOpenAI({ model, apiKey, modelKwargs: body, configuration });
}

function withVariables(headers: Record<string, string>, env: Environment): Record<string, string> {
  const fill = (_reference: string, name: string): string => {
    const value = env[name];
    if (!value) throw new SkillgateError(`${name} is not set, and a header for the model needs it.`);
    return value;
  };
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value.replace(/\$\{(\w+)\}/g, fill)]),
  );
}

async function onlyModel(baseUrl: string, headers: Record<string, string>): Promise<string> {
  let models: string[];
  try {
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
