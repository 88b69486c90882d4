import dns from "node:dns";
import fs from "node:fs";
import { register } from "node:module";

// The conformance suite imports fs.globSync, which Node 20 lacks, for a command that we do not run.
const shim = 'data:text/javascript,export * from "node:fs"; export const globSync = undefined;';
const hooks = `export const resolve = (name, context, next) =>
  next(name === "fs" && context.parentURL.includes("/conformance/dist/") ? ${JSON.stringify(shim)} : name, context);`;
if (!fs.globSync) register(`data:text/javascript,${encodeURIComponent(hooks)}`);

// It also reads its port straight after listen(), which waits for a look-up once it is held to loopback.
const { lookup } = dns;
dns.lookup = (address, ...rest) => {
  if (address !== "127.0.0.1") return lookup(address, ...rest);
  return rest[0]?.all ? rest.at(-1)(null, [{ address, family: 4 }]) : rest.at(-1)(null, address, 4);
};
