import type { Skill } from "../catalog/skill.js";
import { SavedPermissions } from "../store/saved-permissions.js";
import type { Decision, Question } from "../tools/pipeline/pending-call.js";
import type { ThreadSkills } from "./thread-skills.js";

/** What the person has allowed for this thread, and for good for any skill that is loaded. */
export function grantedPermissions(thread: ThreadSkills): string[] {
  return [
    ...thread.state.permissions,
    ...thread.skillsNamed().flatMap((skill) => savedFor(thread, skill)?.list() ?? []),
  ];
}

/** Keeps what these approvals allow beyond their own calls. It gives the thread's permissions as they then are. */
export function rememberPermissions(thread: ThreadSkills, questions: Question[], decisions: Decision[]): string[] {
  const kept = new Set(thread.state.permissions);
  for (const [index, { permissions = [], skill: name }] of questions.entries()) {
    const decision = decisions[index];
    if (decision?.type !== "approve" || !decision.remember) continue;
    const skill = decision.remember === "skill" ? thread.catalog.find(name ?? "") : undefined;
    const saved = skill && savedFor(thread, skill);
    if (saved) saved.add(permissions);
    else for (const permission of permissions) kept.add(permission);
  }
  return [...kept];
}

/** Where the host names no user, nothing can be kept beyond the thread, since the next one may be someone else's. */
function savedFor({ services, options }: ThreadSkills, skill: Skill): SavedPermissions | undefined {
  return options.userId ? new SavedPermissions(services.config.home, options.userId, skill) : undefined;
}
