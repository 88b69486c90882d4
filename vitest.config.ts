import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (file: string): string => fileURLToPath(new URL(`src/${file}`, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^skillgate$/, replacement: source("index.ts") },
      { find: "skillgate/langchain", replacement: source("adapters/middleware.ts") },
      { find: "skillgate/testing", replacement: source("testing/index.ts") },
    ],
  },
  test: {
    include: ["tests/**/*.test.ts", "docs/examples/**/*.test.ts"],
    setupFiles: ["tests/support/isolate.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
