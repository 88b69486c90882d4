import type { Skill } from "../../catalog/skill.js";
import type { Config } from "../../config/config.js";
import { readFileTool, writeFileTool } from "../../tools/builtin/read-file.js";
import { runCommandTool } from "../../tools/builtin/run-command.js";
import { Toolbox } from "../../tools/sources/skill-code.js";
import type { Tool } from "../../tools/tool.js";
import type { World } from "./environment.js";

/** One run's toolbox: its own home and tools, over the catalog and search that all runs share. */
export class CaseToolbox extends Toolbox {
  constructor(
    private readonly shared: Toolbox,
    config: Config,
    private readonly world: World,
  ) {
    // The settings are copied, since a run lowers `maxModelCalls`. No folders, since the catalog is not read again.
    super({ ...config, settings: { ...config.settings }, namedFolders: { paths: [], isTrusted: false } });
    Object.assign(this, { catalog: shared.catalog, secrets: shared.secrets });
  }

  override toolsOf(skill: Skill, { isLoading = false } = {}): Promise<Tool[]> {
    return this.world.toolsOf(skill, isLoading);
  }

  override prepare(tool: Tool, name: string): Tool {
    // With the user's own config, so that the sandbox still hides the user's home.
    const builtIn = [readFileTool, writeFileTool, runCommandTool(this.shared.config)].find(({ id }) => id === tool.id);
    return super.prepare(builtIn ? this.world.builtIn(builtIn) : tool, name);
  }

  override knownToolNames(skill: Skill): string[] {
    return this.shared.knownToolNames(skill);
  }

  override search(): ReturnType<Toolbox["search"]> {
    return this.shared.search();
  }
}
