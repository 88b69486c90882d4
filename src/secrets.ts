const secretName = /(key|token|secret|passw(or)?d|credentials?|authorization|cookie|signature)$/i;
const tokenShape = /^(?=.*\d)(?=.*[a-z])[\w.~+=-]{12,}$/i;
// Hiding anything shorter would blank out ordinary words and numbers in results.
const shortestSecret = 6;

/** Knows the keys that this process holds, and removes them from text that leaves it. */
export class Secrets {
  readonly #values = new Set<string>();
  #pattern: RegExp | undefined;

  /** Learns from variables, headers or query parameters whose names say that they are secret. */
  addNamed(values: Record<string, string | undefined>): void {
    for (const [name, value] of Object.entries(values)) {
      if (value && secretName.test(name)) this.#add(value.replace(/^(Bearer|Basic|Token) +/i, ""));
    }
  }

  /** Learns from a value that is handed to a server: a bare token, or a URL with a key in any part. */
  addCredential(value: string): void {
    if (tokenShape.test(value)) this.#add(value);
    const url = value.includes("://") ? URL.parse(value) : null;
    if (!url) return;
    if (url.password) this.#add(tokenShape.test(url.password) ? url.password : `:${url.password}@`);
    this.addNamed(Object.fromEntries(url.searchParams));
    for (const part of [...url.pathname.split("/"), ...url.searchParams.values()]) {
      if (tokenShape.test(part) && !part.includes(".")) this.#add(part);
    }
  }

  redact(text: string): string {
    if (this.#values.size === 0) return text;
    this.#pattern ??= new RegExp(
      [...this.#values]
        .sort((a, b) => b.length - a.length)
        .map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"))
        .join("|"),
      "g",
    );
    return text.replace(this.#pattern, "[redacted]");
  }

  #add(value: string): void {
    if (value.length < shortestSecret || this.#values.has(value)) return;
    for (const form of [value, encodeURIComponent(value), JSON.stringify(value).slice(1, -1)]) this.#values.add(form);
    this.#pattern = undefined;
  }
}
