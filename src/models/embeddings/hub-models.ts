/** A BERT sentence encoder with mean pooling, at one commit of its Hugging Face repository. */
export interface HubModel {
  repository: string;
  commit: string;
  weightsSha256: string;
}

export const englishModel: HubModel = {
  repository: "sentence-transformers/all-MiniLM-L6-v2",
  commit: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
  weightsSha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
};

export const multilingualModel: HubModel = {
  repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
  commit: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
  weightsSha256: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
};

/** Names the converted file and its vectors. The last number is the version of our conversion. */
export function modelId({ repository, commit }: HubModel): string {
  return `${repository.replace("/", "_")}-${commit.slice(0, 8)}-1`;
}
