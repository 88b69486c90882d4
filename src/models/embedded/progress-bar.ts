const WIDTH = 24;
const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(0);

interface ProgressBar {
  update(done: number, total: number): void;
  /** Finishes the line. Calling it again does nothing. */
  end(): void;
}

/** Draws on standard error: in place on a terminal, and a line for each tenth in a log. */
export function progressBar(label?: string): ProgressBar {
  const { stderr } = process;
  const steps = stderr.isTTY ? 1000 : 10;
  let drawn = -1;
  return {
    update(done: number, total: number): void {
      const share = total > 0 ? Math.min(done / total, 1) : 0;
      const step = Math.floor(share * steps);
      if (step <= drawn) return;
      drawn = step;
      const bar = "#".repeat(Math.floor(share * WIDTH)).padEnd(WIDTH, "-");
      const line = `${label ? `${label} ` : ""}[${bar}] ${Math.floor(share * 100)}% ${megabytes(done)}/${megabytes(total)} MB`;
      stderr.write(stderr.isTTY ? `\r${line}` : `${line}\n`);
    },
    end(): void {
      if (stderr.isTTY && drawn >= 0) stderr.write("\n");
      drawn = -1;
    },
  };
}
