/** Work that someone waits for. */
export interface Progress {
  task: "download" | "embed";
  model: string;
  /** Bytes of a download, or texts. */
  done: number;
  total: number;
}

export interface Embedder {
  /** Vectors are comparable, and cached, under one id. */
  readonly id: string;
  readonly model: string;
  /** One vector for each text; with none, it only gets ready. Whoever waits for it must keep the process alive. */
  embed(texts: string[], onProgress?: (progress: Progress) => void): Promise<Float32Array[]>;
  /** The vectors of each text's tokens, out of context, where the model's table of them can be read. */
  tokenVectors?(texts: string[]): Promise<Float32Array[][]>;
  close(): Promise<void>;
}
