// A module hook, for `module.register`: it writes the address of every module that is loaded to a file.
import { appendFileSync } from "node:fs";

export function load(url, context, nextLoad) {
  appendFileSync(process.env.SKILLGATE_TEST_IMPORTS, `${url}\n`);
  return nextLoad(url, context);
}
