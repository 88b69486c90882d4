import { z } from "zod";
import type { FieldReader } from "./field-reader.js";

/** One argument of a command. It cannot pass for an option, or for a sentence to the model. */
const argument = z.string().regex(/^[^\s\p{C}-][^\s\p{C}]{0,499}$/u);
const common = z.object({
  /** The programs that it gives. */
  bins: z.array(z.string().regex(/^\w[\w.+-]{0,99}$/)).default([]),
  os: z.array(z.string()).default([]),
});

const download = common
  .extend({
    kind: z.literal("download"),
    url: argument.pipe(z.url({ protocol: /^https?$/ })),
    sha256: z
      .string()
      .regex(/^[\da-f]{64}$/i)
      .optional(),
    archive: z.enum(["tar.gz", "tgz", "tar.bz2", "tar.xz", "zip"]).optional(),
    extract: z.stringbool().default(true),
    stripComponents: z.coerce.number().int().min(0).max(32).default(0),
    targetDir: argument.refine((path) => !path.startsWith("/") && !path.split("/").includes("..")).optional(),
  })
  .transform(({ archive, extract, ...rest }) => {
    const format = archive ?? /\.(tar\.(?:gz|bz2|xz)|tgz|zip)(?:[?#]|$)/i.exec(rest.url)?.[1]?.toLowerCase();
    return { ...rest, archive: extract ? format : undefined };
  })
  // unzip cannot leave out the leading folders.
  .refine(({ archive, stripComponents }) => archive !== "zip" || stripComponents === 0);

const installer = z.union([
  common.extend({ kind: z.enum(["node", "uv", "apt"]), package: argument }),
  common.extend({ kind: z.literal("go"), module: argument }),
  common.extend({ kind: z.literal("brew"), formula: argument, tap: argument.optional() }),
  common.extend({ kind: z.literal("brew"), cask: argument }),
  download,
]);

/** An entry of OpenClaw's `install`: one way to get a program that the skill needs. */
export type Installer = z.output<typeof installer>;

/** Each declared entry, or `undefined` in the place of one that cannot be used. */
export function readInstallers(fields: FieldReader): (Installer | undefined)[] {
  return fields
    .all("install")
    .filter(Array.isArray)
    .flat()
    .map((entry) => installer.safeParse(entry).data);
}
