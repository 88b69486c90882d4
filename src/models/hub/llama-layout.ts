import { GGMLFileQuantizationType } from "@huggingface/gguf";
import { SkillgateError } from "../../util/errors.js";
import { type Layout, type Metadata, type OutputTensor, TOKEN_TYPES, withPrefix } from "./gguf.js";
import type { HubModel } from "./pinned-models.js";
import type { StoredTensor } from "./safetensors.js";

interface LlamaConfig {
  /** llama.cpp uses the same names for these architectures. */
  model_type: "llama" | "smollm3";
  bos_token_id: number;
  eos_token_id: number;
  pad_token_id?: number;
  hidden_size: number;
  intermediate_size: number;
  max_position_embeddings: number;
  num_attention_heads: number;
  num_hidden_layers: number;
  num_key_value_heads: number;
  rms_norm_eps: number;
  rope_theta: number;
}

interface BpeTokenizer {
  added_tokens: { id: number; content: string; special: boolean }[];
  /** Older files write a merge as "a b", and newer ones as a pair. */
  model: { vocab: Record<string, number>; merges: (string | [string, string])[] };
}

/** The publisher's config.json, tokenizer.json, generation_config.json and chat template. */
interface ChatModelFiles {
  config: LlamaConfig;
  tokenizer: BpeTokenizer;
  generation: { temperature?: number; top_p?: number; top_k?: number };
  chatTemplate: string;
}

const QUANTIZATION_VERSION = 2;

/** Hugging Face's names and llama.cpp's. */
const TENSOR_NAMES: Record<string, string> = {
  embed_tokens: "token_embd",
  norm: "output_norm",
  input_layernorm: "attn_norm",
  "self_attn.q_proj": "attn_q",
  "self_attn.k_proj": "attn_k",
  "self_attn.v_proj": "attn_v",
  "self_attn.o_proj": "attn_output",
  post_attention_layernorm: "ffn_norm",
  "mlp.gate_proj": "ffn_gate",
  "mlp.up_proj": "ffn_up",
  "mlp.down_proj": "ffn_down",
};
const TENSOR_NAME = /^model\.(?:layers\.(?<layer>\d+)\.)?(?<part>.+)\.weight$/;

/** Lays out a chat model of the Llama family whose token table is also its output layer. */
export function llamaLayout(model: HubModel, files: ChatModelFiles, stored: StoredTensor[]): Layout {
  const { config, tokenizer, generation, chatTemplate } = files;
  const headSize = config.hidden_size / config.num_attention_heads;
  const metadata: Metadata = {
    ...withPrefix("general", {
      architecture: config.model_type,
      name: model.repository.split("/").at(-1)?.replaceAll("-", " "),
      file_type: GGMLFileQuantizationType[model.matrixType],
      quantization_version: QUANTIZATION_VERSION,
      "sampling.temp": generation.temperature === undefined ? undefined : { float: generation.temperature },
      "sampling.top_p": generation.top_p === undefined ? undefined : { float: generation.top_p },
      "sampling.top_k": generation.top_k === undefined ? undefined : { int: generation.top_k },
    }),
    ...withPrefix(config.model_type, {
      block_count: config.num_hidden_layers,
      context_length: config.max_position_embeddings,
      embedding_length: config.hidden_size,
      feed_forward_length: config.intermediate_size,
      "attention.head_count": config.num_attention_heads,
      "attention.head_count_kv": config.num_key_value_heads,
      "attention.layer_norm_rms_epsilon": { float: config.rms_norm_eps },
      "rope.dimension_count": headSize,
      "rope.freq_base": { float: config.rope_theta },
    }),
    ...withPrefix("tokenizer.ggml", {
      model: "gpt2",
      pre: model.preTokenizer,
      ...vocabularyOf(tokenizer),
      bos_token_id: config.bos_token_id,
      eos_token_id: config.eos_token_id,
      padding_token_id: config.pad_token_id,
      // The chat template writes every token that the model expects.
      add_bos_token: false,
    }),
    "tokenizer.chat_template": chatTemplate,
  };
  return { metadata, tensors: stored.map((source) => outputTensor(source, model, headSize)) };
}

function vocabularyOf({ model, added_tokens }: BpeTokenizer): Metadata {
  const tokens: string[] = [];
  for (const [token, id] of Object.entries(model.vocab)) tokens[id] = token;
  for (const { id, content } of added_tokens) tokens[id] = content;
  const types = new Int32Array(tokens.length).fill(TOKEN_TYPES.normal);
  for (const { id, special } of added_tokens) types[id] = special ? TOKEN_TYPES.control : TOKEN_TYPES.userDefined;
  const merges = model.merges.map((merge) => (typeof merge === "string" ? merge : merge.join(" ")));
  return { tokens, token_type: types, merges };
}

function outputTensor(source: StoredTensor, { matrixType }: HubModel, headSize: number): OutputTensor {
  const { layer, part = "" } = TENSOR_NAME.exec(source.name)?.groups ?? {};
  const name = TENSOR_NAMES[part];
  if (!name) throw new SkillgateError(`the tensor ${source.name} has no place in a Llama model`);
  // The token table scores every next token, so its errors cost the most, and it keeps eight bits.
  const quantizedType = name === "token_embd" ? "Q8_0" : matrixType;
  return {
    name: `${layer ? `blk.${layer}.` : ""}${name}.weight`,
    shape: source.shape,
    type: source.shape.length === 1 ? "F32" : quantizedType,
    source,
    rotaryHeadSize: name === "attn_q" || name === "attn_k" ? headSize : undefined,
  };
}
