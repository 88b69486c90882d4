import type { Skill } from "../catalog/skill.js";
import type { Config } from "../config.js";
import { readFileTool, writeFileTool } from "../tools/file-tools.js";
import { runCommandTool } from "../tools/run-command.js";
import type { Tool } from "../tools/tool.js";
import { builtInNames, toValidName } from "../tools/tool-names.js";
import { Toolbox } from "../tools/toolbox.js";
import type { World } from "./world.js";

/** One run's toolbox: its own home and tools, over the catalog and search that all runs share. */
export class CaseToolbox extends Toolbox {
  constructor(
    private readonly shared: Toolbox,
    config: Config,
    private readonly world: World,
  ) {
    // With the user's own config, so that the sandbox still hides the user's home.
    const builtIns = [readFileTool, writeFileTool, runCommandTool(shared.config)];
    // The call path lays a tool's settings over the tool, which is the one way to reach the built-in ones.
    const toolSettings = { ...config.settings.toolSettings };
    for (const tool of builtIns) toolSettings[tool.name] = { ...world.builtIn(tool), ...toolSettings[tool.name] };
    // No folders, since the catalog is not read again.
    super({ ...config, settings: { ...config.settings, toolSettings }, namedFolders: { paths: [], isTrusted: false } });
    Object.assign(this, { catalog: shared.catalog, secrets: shared.secrets });
  }

  override async toolsOf(skill: Skill, { isLoading = false } = {}): Promise<Tool[]> {
    const tools = await this.world.toolsOf(skill, isLoading);
    // A skill's own `read_file` is bound under a longer name. With no settings under that, it would get ours.
    for (const { origin, name } of tools.filter((tool) => builtInNames.includes(tool.name))) {
      const own = this.shared.config.settings.toolSettings[name] ?? {};
      this.config.settings.toolSettings[toValidName(`${origin}_${name}`)] ??= own;
    }
    return tools;
  }

  override knownToolNames(skill: Skill): string[] {
    return this.shared.knownToolNames(skill);
  }

  override search(): ReturnType<Toolbox["search"]> {
    return this.shared.search();
  }
}
