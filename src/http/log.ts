/** Writes one JSON line to standard error. This is the servers' operational log, not the event log. */
export function log(level: "info" | "warn" | "error", event: string, fields: object = {}): void {
  process.stderr.write(`${JSON.stringify({ timestamp: new Date().toISOString(), level, event, ...fields })}\n`);
}
