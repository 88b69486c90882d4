export const commandRefusal =
  "That command is not allowed. Run a skill's script with node, or use ls, cat, head, grep or wc, with relative paths.";

const plainStep = /^(node ["']?([\w./-]+\/)?[\w-]+\.mjs["']?|cd(?= )|ls|cat|head|grep|wc)( [\p{L}\p{N} _.,:="'/-]*)?$/u;
const leavesFolder = /\.["']*\.|[ =]["']*\/|(^| )-\S*\/|^cd [ "'-]*$/;

/**
 * Nobody is there to approve a command, and there may be no sandbox. Every contender may therefore run only scripts
 * and a few programs that read, inside its own folder.
 */
export function isAllowedCommand(command: string): boolean {
  const steps = command.split("&&").map((step) => step.trim());
  return steps.every((step) => plainStep.test(step) && !leavesFolder.test(step));
}
