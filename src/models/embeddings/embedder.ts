// models/embeddings/ turns text into vectors for search, with a local model or an OpenAI-compatible endpoint. This file
// is the interface that both implement.

/** How far a download or an indexing job has come. */
export interface Progress {
  task: "download" | "embed";
  model: string;
  /** Bytes of a download, or texts. */
  done: number;
  total: number;
}

export interface Embedder {
  /** Vectors can be compared only if they have the same embedder id. The cache is keyed by it. */
  readonly id: string;
  readonly model: string;
  /**
   * Returns one vector for each text; with no texts, it only loads the model. The caller must keep the process alive
   * while it waits.
   */
  embed(texts: string[], onProgress?: (progress: Progress) => void): Promise<Float32Array[]>;
  /** The vectors of each text's tokens, out of context, where the model's table of them can be read. */
  tokenVectors?(texts: string[]): Promise<Float32Array[][]>;
  close(): Promise<void>;
}
