"""Usage: test-model.py DOWNLOAD_FOLDER OUTPUT.gguf

Converts SmolLM2-135M-Instruct from its publisher's weights. llama.cpp's own converter would need PyTorch.
"""

import hashlib
import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from safetensors import deserialize

WEIGHTS_SHA256 = "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"

folder = Path(
    snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        local_dir=sys.argv[1],
        allow_patterns=["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"],
    )
)
weights = (folder / "model.safetensors").read_bytes()
if hashlib.sha256(weights).hexdigest() != WEIGHTS_SHA256:
    sys.exit("The published weights have changed. Run the tests with them, then update WEIGHTS_SHA256.")
config = json.loads((folder / "config.json").read_bytes())
tokenizer = json.loads((folder / "tokenizer.json").read_bytes())

writer = gguf.GGUFWriter(sys.argv[2], "llama")
writer.add_name("SmolLM2 135M Instruct")
writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_head_count(config["num_attention_heads"])
writer.add_head_count_kv(config["num_key_value_heads"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
for name, tensor in sorted(deserialize(weights)):
    # bfloat16 is the upper half of a float32.
    values = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
    values = values.reshape(tensor["shape"])
    if count := heads.get(name.split(".")[-2]):
        # Rotary embedding pairs a head's two halves in these weights, and neighbouring rows in llama.cpp.
        values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
    kind = gguf.GGMLQuantizationType.Q8_0 if values.ndim == 2 else gguf.GGMLQuantizationType.F32
    writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(values, kind), raw_dtype=kind)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
