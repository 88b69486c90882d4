// Imports point down this list only. Names on one line are peers.
const layers = [
  ["cli/"],
  [
    "server/",
    "evals/",
    "mcp-server/",
    "report/",
    "draft/",
    "install/",
    "testing/",
    "graph.ts",
    "auth.ts",
    "origin-guard.ts",
    "index.ts",
    "langchain.ts",
    "open-catalog.ts",
  ],
  ["agent/"],
  ["tools/"],
  ["search/"],
  ["catalog/", "mcp/", "sandbox/", "models/", "store/", "stats/"],
];
const inside = (names) => `^src/(${names.join("|")})`;
const forbid = (name, from, to) => ({ name, severity: "error", from, to });

module.exports = {
  forbidden: [
    forbid("no-cycles", {}, { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } }),
    ...layers
      .slice(1)
      .map((layer, index) =>
        forbid("imports-point-down", { path: inside(layer) }, { path: inside(layers.slice(0, index + 1).flat()) }),
      ),
    forbid(
      "shared-imports-only-shared",
      { path: "^src/", pathNot: inside(layers.flat()) },
      { path: inside(layers.flat()) },
    ),
    forbid(
      "one-outside-thing-each",
      { path: inside(layers.at(-1)) },
      { path: inside(layers.at(-1)), pathNot: "^src/$1" },
    ),
    forbid("no-langchain", { path: inside(["catalog/", "sandbox/"]) }, { path: "langchain" }),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "default"] },
  },
};
