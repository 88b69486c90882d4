const LONGEST = 1024;

/** The first prose of a Markdown text, or failing that its first heading. */
export function firstParagraph(markdown: string): string | undefined {
  const start = markdown.slice(0, 16_384).replace(/<!--.*?(-->|$)|^(```|~~~).*?(^\2|$(?!\n))/gms, "");
  const heading = /^#{1,6} +(.*)$|^(.+)\n[=-]{3,} *$/gm;
  const paragraphs = start.replace(heading, "").split(/\n *\n/);
  const headings = [...start.matchAll(heading)].map((match) => match[1] ?? match[2] ?? "");
  const found = [...paragraphs, ...headings].find((text) => /\p{L}/u.test(text) && !/^(\[?!\[|<)/.test(text.trim()));
  return found && [...found.replace(/^> ?/gm, "").replace(/\s+/g, " ").trim()].slice(0, LONGEST).join("");
}
