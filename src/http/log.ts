/** One JSON line on standard error. */
export function log(level: "info" | "warn" | "error", event: string, fields: object = {}): void {
  process.stderr.write(`${JSON.stringify({ timestamp: new Date().toISOString(), level, event, ...fields })}\n`);
}
