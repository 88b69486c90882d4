import { type Document, isScalar, parseDocument, visit } from "yaml";

export type Fields = Record<string, unknown>;

/** Every scalar stays the text that was written: `1.10` is not 1.1, nor `2024-01-01` a date. */
export function parseYaml(text: string): Document.Parsed {
  // The library's own check for repeated keys is quadratic; `repeatedKeys` replaces it.
  return parseDocument(text, {
    schema: "failsafe",
    resolveKnownTags: false,
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: "error",
  });
}

export function repeatedKeys(document: Document): { key: string; offset: number }[] {
  const repeated: { key: string; offset: number }[] = [];
  visit(document, {
    Map(_, { items }): void {
      const seen = new Set<unknown>();
      for (const { key } of items) {
        if (!isScalar(key)) continue;
        if (seen.has(key.value)) repeated.push({ key: String(key.value), offset: key.range?.[0] ?? 0 });
        seen.add(key.value);
      }
    },
  });
  return repeated;
}
