import { createHash } from "node:crypto";

export const CHAT_TEMPLATE = "{%- for message in messages %}\n{{ message.content }}。\n{% endfor -%}\n";
const WIDTH = 32;

/** Every value in a row is the row's number, counted from 1, which shows where the row ends up. */
function safetensors(shapes) {
  const header = { __metadata__: { format: "pt" } };
  const data = [];
  let offset = 0;
  for (const [name, shape] of Object.entries(shapes)) {
    const length = shape.reduce((count, size) => count * size);
    const bits = new Uint32Array(Float32Array.from({ length }, (_, at) => 1 + Math.floor(at / WIDTH)).buffer);
    data.push(Buffer.from(Uint16Array.from(bits, (value) => value >>> 16).buffer));
    header[name] = { dtype: "BF16", shape, data_offsets: [offset, offset + 2 * length] };
    offset += 2 * length;
  }
  const json = Buffer.from(JSON.stringify(header));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json, ...data]);
}

const json = (value) => Buffer.from(JSON.stringify(value));

/** A SmolLM3 repository in miniature, with enough tensors to check a conversion but not to run. */
export const tinyFiles = {
  "config.json": json({
    model_type: "smollm3",
    bos_token_id: 0,
    eos_token_id: 3,
    hidden_size: WIDTH,
    intermediate_size: WIDTH,
    max_position_embeddings: 64,
    num_attention_heads: 8,
    num_hidden_layers: 1,
    num_key_value_heads: 2,
    rms_norm_eps: 1e-6,
    rope_theta: 5e6,
  }),
  "generation_config.json": json({ temperature: 0.5, top_p: 0.75, top_k: 20 }),
  "chat_template.jinja": Buffer.from(CHAT_TEMPLATE),
  "tokenizer.json": json({
    model: { vocab: { b: 1, a: 0, ab: 2 }, merges: [["a", "b"]] },
    added_tokens: [
      { id: 3, content: "<|im_end|>", special: true },
      { id: 4, content: "<tool_call>", special: false },
    ],
  }),
  "first.safetensors": safetensors({ "model.embed_tokens.weight": [5, WIDTH], "model.norm.weight": [WIDTH] }),
  "second.safetensors": safetensors({
    "model.layers.0.self_attn.q_proj.weight": [WIDTH, WIDTH],
    "model.layers.0.self_attn.k_proj.weight": [8, WIDTH],
    "model.layers.0.self_attn.v_proj.weight": [8, WIDTH],
  }),
};

export const tinyModel = {
  repository: "test/Tiny-Chat",
  commit: "0123456789abcdef0123456789abcdef01234567",
  files: Object.fromEntries(
    Object.entries(tinyFiles).map(([name, content]) => [
      name,
      { bytes: content.length, sha256: createHash("sha256").update(content).digest("hex") },
    ]),
  ),
  matrixType: "Q4_0",
  preTokenizer: "smaug-bpe",
  convertedBytes: 4000,
};
