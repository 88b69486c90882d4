import { directDependencies } from "../../catalog/dependencies.js";
import { skillKey } from "../../catalog/names.js";
import type { Skill } from "../../catalog/skill.js";
import type { CatalogView } from "../../catalog/view.js";
import { SkillgateError } from "../../util/errors.js";
import { type Evals, readEvals } from "./cases/read-evals.js";
import type { StandIn } from "./cases/schema.js";

/** The tools that take the place of skills' MCP servers in the cases of one skill. */
export class StandIns {
  readonly #evals = new Map<Skill, Evals>();

  constructor(
    private readonly subject: Skill,
    private readonly catalog: CatalogView,
  ) {}

  has(skill: Skill): boolean {
    return this.#find(skill).length > 0;
  }

  of(skill: Skill): StandIn[] {
    const tools = this.#find(skill);
    const broken = this.#evalsOf(skill).problems.find(({ id, file }) => id === file);
    // Going on would reach the real server, which that file may have meant to spare.
    if (broken && !tools.length && Object.keys(skill.servers).length)
      throw new SkillgateError(`Its ${broken.file} cannot be read: ${broken.message}`);
    return tools;
  }

  /** What the subject declares for the skill wins over the skill's own. */
  #find(skill: Skill): StandIn[] {
    const needs = (other: Skill): boolean =>
      directDependencies(other, (name) => this.catalog.find(name)).includes(skill);
    const isOutsider = skill.path !== this.subject.path && !needs(this.subject);
    const authors = [...(isOutsider ? this.catalog.skills.filter(needs) : []), skill, this.subject];
    const tools = authors.flatMap((author) =>
      this.#evalsOf(author).standIns.filter((tool) => skillKey(tool.skill ?? author.name) === skillKey(skill.name)),
    );
    return [...new Map(tools.map((tool) => [tool.name, tool])).values()];
  }

  #evalsOf(skill: Skill): Evals {
    const evals = this.#evals.get(skill) ?? readEvals(skill.folder);
    this.#evals.set(skill, evals);
    return evals;
  }
}
