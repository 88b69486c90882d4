/**
 * Returns the routes of the official server that was started last, as a function.
 *
 * Its only public way in is its own port, where any local program could get past our checks. So this takes the function
 * that it keeps on a global symbol. tests/server/official-fetch.test.ts fails if that changes.
 */
export function officialFetch(): (request: Request) => Promise<Response> {
  return Reflect.get(globalThis, Symbol.for("langgraph_api:fetch"));
}
