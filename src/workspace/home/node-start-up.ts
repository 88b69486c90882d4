/**
 * Node runs this before each program. Playwright looks only for the build of Chromium that its own version downloads,
 * and has no setting for another. So when it is loaded, which may be in the command that installs it, the system's
 * Chromium is linked into that build's place. Python's Playwright runs the same code in Node.
 */
export const NODE_START_UP: string = String.raw`const fs = require("fs");
const Module = require("module");
const path = require("path");

// The layout differs by Playwright's version and by processor.
const PLACES = {
  chromium: ["chrome-linux", "chrome-linux64", "chrome-linux-arm64"].map((folder) => folder + "/chrome"),
  "chromium-headless-shell": [
    "chrome-linux/headless_shell",
    "chrome-headless-shell-linux64/chrome-headless-shell",
    "chrome-headless-shell-linux-arm64/chrome-headless-shell",
  ],
  // "playwright install chromium" would download this too, though only videos need it.
  ffmpeg: [],
};

function linkChromium(playwright) {
  const programs = process.env.PATH.split(":").map((folder) => path.resolve(folder, "chromium"));
  const chromium = programs.find((file) => fs.existsSync(file) && !file.startsWith("/snap/"));
  if (!chromium || process.env.PLAYWRIGHT_BROWSERS_PATH) return;
  const cache = process.env.XDG_CACHE_HOME || path.join(process.env.HOME, ".cache");
  for (const { name, revision } of JSON.parse(fs.readFileSync(path.join(playwright, "browsers.json"))).browsers) {
    const build = path.join(cache, "ms-playwright", name.replace(/-/g, "_") + "-" + revision);
    if (name === "ffmpeg" && process.argv.includes("ffmpeg")) {
      if (!fs.existsSync(path.join(build, "ffmpeg-linux"))) fs.rmSync(build, { recursive: true, force: true });
      continue;
    }
    if (!PLACES[name] || fs.existsSync(build)) continue;
    fs.mkdirSync(build, { recursive: true });
    for (const place of PLACES[name]) {
      fs.mkdirSync(path.dirname(path.join(build, place)), { recursive: true });
      fs.symlinkSync(chromium, path.join(build, place));
    }
    fs.writeFileSync(path.join(build, "INSTALLATION_COMPLETE"), "");
  }
}

const load = Module.prototype.load;
Module.prototype.load = function (file) {
  const found = /^.*\/(playwright-core|playwright\/driver\/package)(?=\/)/.exec(file);
  if (found) {
    Module.prototype.load = load;
    try {
      linkChromium(found[0]);
    } catch {
      // Playwright then says itself that it lacks a browser.
    }
  }
  return load.apply(this, arguments);
};
`;
