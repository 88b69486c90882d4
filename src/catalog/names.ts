import { distance } from "fastest-levenshtein";

/** Names are the same whatever their letter case, width, `_`, `-` or spaces. The key is safe as a folder's name. */
export function skillKey(name: string): string {
  return name
    .normalize("NFKC")
    .trim()
    .toLowerCase()
    .replace(/[\s_/\\:*?"<>|-]+|^\.+$/g, "-");
}

/** The names most like `wanted`, best first. One that contains it, or is part of it, beats a mere misspelling. */
export function nearestNames(wanted: string, names: readonly string[], limit = 3): string[] {
  const key = skillKey(wanted.slice(0, 200));
  const difference = (other: string): number =>
    distance(key, other) / Math.max(key.length, other.length) - (other.includes(key) || key.includes(other) ? 1 : 0);
  return names
    .map((name) => ({ name, difference: difference(skillKey(name)) }))
    .sort((a, b) => a.difference - b.difference)
    .slice(0, limit)
    .map(({ name }) => name);
}
