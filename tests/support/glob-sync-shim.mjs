import fs from "node:fs";
import { register } from "node:module";

// The conformance suite imports fs.globSync, which Node 20 lacks, for a command that we do not run.
const shim = 'data:text/javascript,export * from "node:fs"; export const globSync = undefined;';
const hooks = `export const resolve = (name, context, next) =>
  next(name === "fs" && context.parentURL.includes("/conformance/dist/") ? ${JSON.stringify(shim)} : name, context);`;
if (!fs.globSync) register(`data:text/javascript,${encodeURIComponent(hooks)}`);
