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
    // `npm test` leaves out the tests that have one of these tags, and `npm run test:all` runs them too.
    tags: [
      { name: "database", description: "Starts PostgreSQL." },
      { name: "browser", description: "Starts Chromium." },
      { name: "model", description: "Runs a real language or embedding model.", timeout: 240_000 },
    ],
    // The default leaves one core free, which on a small machine is half of it.
    maxWorkers: "100%",
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
