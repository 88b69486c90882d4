import type { HubModel } from "./hub-model.js";

/** Trained to call tools. It stands in for the default model where the hub refuses that one. */
export const smolLm3: HubModel = {
  repository: "HuggingFaceTB/SmolLM3-3B",
  commit: "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
  files: {
    "config.json": { bytes: 1_915, sha256: "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1" },
    "generation_config.json": {
      bytes: 182,
      sha256: "3458d62b3f9654f4bbe285223b0f4e5a1e67cae61c92bb6aeaadf04468bf9e01",
    },
    "chat_template.jinja": { bytes: 5_572, sha256: "a67c8ce5792ac7cabbdd2c00d55bcea8e5f634408502ac27473e5a02366cab39" },
    "tokenizer.json": { bytes: 17_208_819, sha256: "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005" },
    "model-00001-of-00002.safetensors": {
      bytes: 4_966_315_264,
      sha256: "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
    },
    "model-00002-of-00002.safetensors": {
      bytes: 1_183_919_744,
      sha256: "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
    },
  },
  matrixType: "Q4_0",
  preTokenizer: "smaug-bpe",
  convertedBytes: 1_870_000_000,
};

/** Too small to use skills, but quick enough to test the runtime with real weights. */
const smolLm2: HubModel = {
  repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
  commit: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
  files: {
    "config.json": { bytes: 861, sha256: "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a" },
    "generation_config.json": {
      bytes: 132,
      sha256: "87b916edaaab66b3899b9d0dd0752727dff6666686da0504d89ae0a6e055a013",
    },
    "tokenizer_config.json": {
      bytes: 3_764,
      sha256: "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df",
    },
    "tokenizer.json": { bytes: 2_104_556, sha256: "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c" },
    "model.safetensors": {
      bytes: 269_060_552,
      sha256: "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    },
  },
  matrixType: "Q8_0",
  preTokenizer: "smollm",
  convertedBytes: 145_000_000,
};

/** The pinned model that `hf:OWNER/REPOSITORY` names, if there is one. */
export function pinnedChatModel(source: string): HubModel | undefined {
  return [smolLm3, smolLm2].find(({ repository }) => source === `hf:${repository}`);
}
