import { type Layout, type Metadata, type OutputTensor, TOKEN_TYPES, withPrefix } from "./gguf.js";
import type { HubModel } from "./pinned-models.js";
import type { StoredTensor } from "./safetensors.js";

interface BertConfig {
  hidden_size: number;
  intermediate_size: number;
  layer_norm_eps: number;
  max_position_embeddings: number;
  num_attention_heads: number;
  num_hidden_layers: number;
  type_vocab_size: number;
}

interface Tokenizer {
  added_tokens: { id: number; content: string }[];
  normalizer: { precompiled_charsmap?: string };
  model: { type: "WordPiece"; vocab: Record<string, number> } | { type: "Unigram"; vocab: [string, number][] };
}

/** The publisher's config.json and tokenizer.json. */
interface BertFiles {
  config: BertConfig;
  tokenizer: Tokenizer;
}

const MEAN_POOLING = 1;

/** Hugging Face's names and llama.cpp's. */
const TENSOR_NAMES: Record<string, string> = {
  word_embeddings: "token_embd",
  position_embeddings: "position_embd",
  token_type_embeddings: "token_types",
  LayerNorm: "token_embd_norm",
  "attention.self.query": "attn_q",
  "attention.self.key": "attn_k",
  "attention.self.value": "attn_v",
  "attention.output.dense": "attn_output",
  "attention.output.LayerNorm": "attn_output_norm",
  "intermediate.dense": "ffn_up",
  "output.dense": "ffn_down",
  "output.LayerNorm": "layer_output_norm",
};
const TENSOR_NAME = /^(?:embeddings|encoder\.layer\.(?<layer>\d+))\.(?<part>.+)\.(?<kind>weight|bias)$/;

/** Lays out a BERT sentence encoder with mean pooling. */
export function bertLayout(model: HubModel, { config, tokenizer }: BertFiles, stored: StoredTensor[]): Layout {
  const vocabulary = vocabularyOf(tokenizer);
  const metadata: Metadata = {
    "general.architecture": "bert",
    "bert.block_count": config.num_hidden_layers,
    "bert.context_length": config.max_position_embeddings,
    "bert.embedding_length": config.hidden_size,
    "bert.feed_forward_length": config.intermediate_size,
    "bert.attention.head_count": config.num_attention_heads,
    "bert.attention.layer_norm_epsilon": { float: config.layer_norm_eps },
    "bert.attention.causal": false,
    "bert.pooling_type": MEAN_POOLING,
    "tokenizer.ggml.token_type_count": config.type_vocab_size,
    ...withPrefix("tokenizer.ggml", vocabulary),
  };
  return { metadata, tensors: tensorsOf(stored, model, vocabulary.tokens.length) };
}

function vocabularyOf({ model, added_tokens, normalizer }: Tokenizer): Metadata & { tokens: string[] } {
  const special = new Map(added_tokens.map(({ content, id }) => [content, id]));
  const idOf = (token: string): number => special.get(token) as number;
  const typesOf = (tokens: string[]): Int32Array =>
    Int32Array.from(tokens, (token) => (special.has(token) ? TOKEN_TYPES.control : TOKEN_TYPES.normal));
  if (model.type === "WordPiece") {
    const tokens: string[] = [];
    // llama.cpp marks the start of a word where WordPiece marks its continuation.
    for (const [token, id] of Object.entries(model.vocab)) {
      tokens[id] = special.has(token) ? token : token.startsWith("##") ? token.slice(2) : `▁${token}`;
    }
    return {
      model: "bert",
      tokens,
      token_type: typesOf(tokens),
      bos_token_id: idOf("[CLS]"),
      eos_token_id: idOf("[SEP]"),
      seperator_token_id: idOf("[SEP]"),
      unknown_token_id: idOf("[UNK]"),
    };
  }
  const tokens = model.vocab.map(([token]) => token);
  return {
    model: "t5",
    tokens,
    token_type: typesOf(tokens),
    scores: Float32Array.from(model.vocab, ([, score]) => score),
    precompiled_charsmap: Buffer.from(normalizer.precompiled_charsmap ?? "", "base64"),
    add_space_prefix: true,
    remove_extra_whitespaces: true,
    bos_token_id: idOf("<s>"),
    eos_token_id: idOf("</s>"),
    unknown_token_id: idOf("<unk>"),
    padding_token_id: idOf("<pad>"),
  };
}

/** Tensors that llama.cpp has no use for, such as the pooler's, are left out. */
function tensorsOf(stored: StoredTensor[], { matrixType }: HubModel, tokenCount: number): OutputTensor[] {
  return stored.flatMap((source): OutputTensor[] => {
    const { layer, part = "", kind } = TENSOR_NAME.exec(source.name)?.groups ?? {};
    if (!TENSOR_NAMES[part]) return [];
    const name = `${layer ? `blk.${layer}.` : ""}${TENSOR_NAMES[part]}.${kind}`;
    const { shape } = source;
    // The published table may have spare rows after the last token.
    if (part === "word_embeddings") return [{ name, shape: shape.with(0, tokenCount), type: "Q8_0", source }];
    return [{ name, shape, type: layer && shape.length === 2 ? matrixType : "F32", source }];
  });
}
