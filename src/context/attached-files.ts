// Starting only at the first of a run of spaces keeps a long paste from taking quadratic time.
const filesLine = /(?<!\s)\s*\[Files in the workspace: (.+)\]$/;

/** A user's message, with a line that names the files that came with it. */
export function withFileNames(prompt: string, files: string[]): string {
  return [prompt, files.length && `[Files in the workspace: ${files.join(", ")}]`].filter(Boolean).join("\n\n");
}

/** Parts such a message again. `files` is the names, as they were joined. */
export function splitFileNames(message: string): { prompt: string; files?: string } {
  return { prompt: message.replace(filesLine, "") || message, files: filesLine.exec(message)?.[1] };
}
