/**
 * A module hook that gives DBHub skillgate's own better-sqlite3. DBHub's copy would have to be compiled for some
 * versions of Node, and would break whenever Node changed, since all versions share one npx cache.
 * @type {import("node:module").ResolveHook}
 */
export function resolve(specifier, context, nextResolve) {
  return nextResolve(specifier, specifier === "better-sqlite3" ? { ...context, parentURL: import.meta.url } : context);
}
