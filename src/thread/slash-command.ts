import type { CatalogView } from "../catalog/view.js";

const MAX_NAME_LENGTH = 128;

/** The skill name after a leading slash. A path such as /usr/bin is not one. */
export function slashName(text: string, catalog: CatalogView): string | undefined {
  const word = /^\s*[/／]([^\s/]+)(?:\s|$)/.exec(text)?.[1];
  if (!word) return undefined;
  // Chinese has no spaces, so the request may follow the name directly.
  for (let end = Math.min(word.length, MAX_NAME_LENGTH); end > 0; end--) {
    const endsWord = !/^[\w-]{2}$/.test(word.slice(end - 1, end + 1));
    if (endsWord && catalog.find(word.slice(0, end))) return word.slice(0, end);
  }
  return word.slice(0, MAX_NAME_LENGTH);
}
