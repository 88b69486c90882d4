import { Catalog } from "./catalog/catalog.js";
import { loadConfig } from "./config.js";
import type { SettingsInput } from "./settings.js";

/** Reads the skills, with no model, server or database. */
export async function openCatalog(options: SettingsInput = {}): Promise<Catalog> {
  return new Catalog(loadConfig(options));
}
