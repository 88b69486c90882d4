import type { TensorType } from "./quantize.js";

export interface PinnedFile {
  bytes: number;
  sha256: string;
}

/** A model that its publisher offers only as safetensors, pinned to one commit of its Hugging Face repository. */
export interface HubModel {
  repository: string;
  commit: string;
  /** Every file that the conversion reads, in the order of download. */
  files: Record<string, PinnedFile>;
  /** How the weight matrices of the layers are stored after conversion. */
  matrixType: Exclude<TensorType, "F32">;
  /** llama.cpp's name for the rule that splits text ahead of byte-pair encoding. Only chat models have one. */
  preTokenizer?: string;
  /** The size of the converted file, rounded up, so that the disk can be checked before any download. */
  convertedBytes: number;
}

/** Names the converted file, and an embedding model's vectors. The last number is the version of our conversion. */
export function modelId({ repository, commit }: HubModel): string {
  return `${repository.replace("/", "_")}-${commit.slice(0, 8)}-1`;
}

export function downloadBytes({ files }: HubModel): number {
  return Object.values(files).reduce((sum, { bytes }) => sum + bytes, 0);
}

/** SmolLM3 is trained to call tools. It is the fallback when the hub refuses the default model. */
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

/** SmolLM2 is too small to use skills, but quick enough to test the runtime with real weights. */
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

/** This and the next are the embedding models: BERT sentence encoders with mean pooling. */
export const englishModel: HubModel = {
  repository: "sentence-transformers/all-MiniLM-L6-v2",
  commit: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
  files: {
    "config.json": { bytes: 612, sha256: "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41" },
    "tokenizer.json": { bytes: 466_247, sha256: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037" },
    "model.safetensors": {
      bytes: 90_868_376,
      sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    },
  },
  matrixType: "Q8_0",
  convertedBytes: 26_000_000,
};

export const multilingualModel: HubModel = {
  repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
  commit: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
  files: {
    "config.json": { bytes: 645, sha256: "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e" },
    "tokenizer.json": { bytes: 9_081_518, sha256: "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8" },
    "model.safetensors": {
      bytes: 470_641_600,
      sha256: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    },
  },
  matrixType: "Q8_0",
  convertedBytes: 133_000_000,
};
