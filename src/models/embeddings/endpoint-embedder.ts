import { z } from "zod";
import type { Config } from "../../config/config.js";
import type { RemoteModel } from "../../config/settings.js";
import { causesOf, SkillgateError } from "../../util/errors.js";
import { proxiedFetch } from "../../util/proxied-fetch.js";
import { endpointOf } from "../endpoint.js";
import type { Embedder } from "./embedder.js";

const RESPONSE_TIMEOUT_SECONDS = 60;

const answerSchema = z.object({
  data: z.array(z.object({ index: z.int().default(0), embedding: z.array(z.number()).min(1) })),
});

/** A model behind an OpenAI-compatible `/embeddings`. */
export class EndpointEmbedder implements Embedder {
  readonly id: string;
  readonly model: string;
  readonly #url: URL;
  readonly #apiKey?: string;
  readonly #requests = new Set<AbortController>();

  constructor(remote: RemoteModel, { env }: Config) {
    const { baseUrl, apiKey } = endpointOf(remote, env);
    this.#apiKey = apiKey;
    this.#url = new URL(`${baseUrl}/embeddings`);
    this.id = `${baseUrl} ${remote.model}`;
    this.model = remote.model;
  }

  async embed(texts: string[]): Promise<Float32Array[]> {
    if (!texts.length) return [];
    const data = answerSchema.safeParse(await this.#post(texts)).data?.data;
    if (data?.length !== texts.length)
      throw new SkillgateError(`${this.#url.host} did not send a vector for each text`);
    return data.sort((a, b) => a.index - b.index).map(({ embedding }) => Float32Array.from(embedding));
  }

  async close(): Promise<void> {
    for (const request of this.#requests) request.abort();
  }

  async #post(input: string[]): Promise<unknown> {
    const request = new AbortController();
    const timer = setTimeout(
      () => request.abort(new Error(`no answer in ${RESPONSE_TIMEOUT_SECONDS} s`)),
      RESPONSE_TIMEOUT_SECONDS * 1000,
    );
    this.#requests.add(request);
    try {
      const response = await proxiedFetch()(this.#url, {
        method: "POST",
        headers: {
          "content-type": "application/json",
          ...(this.#apiKey && { authorization: `Bearer ${this.#apiKey}` }),
        },
        body: JSON.stringify({ model: this.model, input, encoding_format: "float" }),
        signal: request.signal,
      });
      // Only the status is reported, because the body of a refusal may quote the key.
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      return await response.json();
    } catch (error) {
      throw new SkillgateError(`${this.model} at ${this.#url.host} failed: ${causesOf(error).at(-1)?.message}`);
    } finally {
      clearTimeout(timer);
      this.#requests.delete(request);
    }
  }
}
