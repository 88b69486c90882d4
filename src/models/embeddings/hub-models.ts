// BERT sentence encoders with mean pooling.
import type { HubModel } from "../hub/hub-model.js";

export type { HubModel };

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
