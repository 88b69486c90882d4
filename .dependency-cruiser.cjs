// Imports point down this list only, and folders on one line do not import each other.
const layers = [
  ["cli/", "langgraph/"],
  ["server/", "testing/"],
  ["authoring/"],
  ["index.ts"],
  ["adapters/"],
  ["runtime.ts"],
  ["context/"],
  ["thread/"],
  ["tools/", "search/"],
  ["catalog/", "mcp-client/", "workspace/", "models/", "store/", "http/"],
  ["telemetry/"],
  ["config/"],
  ["util/"],
];
const inside = (names) => `^src/(${names.join("|")})`;
const forbid = (name, from, to) => ({ name, severity: "error", from, to });

module.exports = {
  forbidden: [
    forbid("no-cycles", {}, { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } }),
    forbid("every-file-has-a-layer", { path: "^src/", pathNot: inside(layers.flat()) }, {}),
    ...layers.map((layer, index) =>
      forbid(
        "imports-point-down",
        { path: inside(layer) },
        { path: inside(layers.slice(0, index + 1).flat()), pathNot: "^src/$1" },
      ),
    ),
    forbid("no-langchain", { path: inside(["catalog/", "workspace/"]) }, { path: "langchain" }),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "default"] },
  },
};
