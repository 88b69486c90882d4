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
