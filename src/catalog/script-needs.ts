import { readFileSync, statSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import type { Skill } from "./skill.js";
import { scriptsOf } from "./wants-shell.js";

const MAX_SCRIPT_BYTES = 2 ** 20;
const notForUse = /(^|\/)(node_modules|tests?|__tests__)\/|(^|\/)test_[^/]*$|[._](test|spec|d)\.\w+$/;
const interpreters: [RegExp, string][] = [
  [/\.py$/, "python3"],
  [/\.[cm]?js$/, "node"],
  [/\.rb$/, "ruby"],
  [/\.pl$/, "perl"],
];
const shebang = /^#!\s*(?:\S*\/env\s+(?:-S\s+)?|\S*\/)([\w.-]+)/g;
const nodeImport =
  /(?:\brequire\(\s*|^import\s+|^(?:import|export)\s(?!type\s)[^;"']*?\sfrom\s+)["']((?:@[\w.-]+\/)?\w[\w.-]*)["'/]/gm;
const runsBun = /\bbun(?: +run)? +\S+\.[cm]?[jt]s\b|\bnpx +-y +bun\b/;
const programCall =
  /\b(?:subprocess\.\w+\(\s*\[|(?:cmd|command)\s*=\s*\[|(?:spawn|execFile)(?:Sync)?\(|execSync\()\s*["']([a-z][\w.+-]*)["' ]/g;
// A shell script's own functions and words cannot be told from programs without running it, so only these are looked for.
const shellProgram =
  /^\s*(bun|chromium|curl|docker|ffmpeg|gh|git|jq|libreoffice|magick|node|npm|npx|pandoc|pdfto\w+|pnpm|python3?|qpdf|soffice|tesseract|unzip|uv|wget|zip)\s/gm;
// Scripts start these only on the system that has them.
const otherSystems =
  /^(open|osascript|pbcopy|pbpaste|sips|swift|gtimeout|gsed|xdg-open|xclip|wl-copy|cmd|powershell|pwsh|taskkill|wsl\w+)(\.exe)?$/;

/** What a skill's scripts use, as far as their text shows. */
export interface ScriptNeeds {
  programs: string[];
  /** Each package, with a script that imports it. */
  nodePackages: [name: string, script: string][];
  /** Python itself finds their imports. */
  pythonScripts: string[];
}

export function scriptNeeds(skill: Skill): ScriptNeeds {
  const needs: ScriptNeeds = { programs: [], nodePackages: [], pythonScripts: [] };
  for (const file of scriptsOf(skill).filter((name) => !notForUse.test(name))) {
    const path = join(skill.folder, file);
    const text = statSync(path).size > MAX_SCRIPT_BYTES ? "" : readFileSync(path, "utf8");
    const found = (pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, name = ""]) => name);
    const interpreter = interpreters.find(([ending]) => ending.test(file))?.[1] ?? found(shebang)[0];
    if (interpreter) needs.programs.push(interpreter);
    if (/\.(py|[cm]?[jt]s)$/.test(file)) needs.programs.push(...found(programCall));
    if (/\.(ba)?sh$/.test(file)) needs.programs.push(...found(shellProgram));
    // uv installs what a script declares in this block.
    if (/^# \/\/\/ script$/m.test(text)) needs.programs.push("uv");
    else if (interpreter?.startsWith("python")) needs.pythonScripts.push(file);
    // Bun fetches what a script imports by itself.
    if (/\.[cm]?[jt]s$/.test(file) && !runsBun.test(skill.body)) {
      const packages = found(nodeImport).filter((name) => !isBuiltin(name) && name !== "bun");
      needs.nodePackages.push(...packages.map((name): [string, string] => [name, file]));
    }
  }
  return { ...needs, programs: [...new Set(needs.programs)].filter((name) => !otherSystems.test(name)) };
}
