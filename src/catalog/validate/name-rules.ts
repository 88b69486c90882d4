const MAX_NAME_LENGTH = 64;

/** Lists the rules of the Agent Skills specification that a name breaks. */
export function nameErrors(written: string): string[] {
  const name = written.trim().normalize("NFKC");
  const rules: [broken: boolean, rule: string][] = [
    [!name, "must not be empty"],
    [[...name].length > MAX_NAME_LENGTH, `must be at most ${MAX_NAME_LENGTH} characters long`],
    [name !== name.toLowerCase(), "must be lowercase"],
    [/^-|-$/.test(name), "must not start or end with a hyphen"],
    [name.includes("--"), "must not have two hyphens in a row"],
    [/[^\p{L}\p{N}-]/u.test(name), "may hold only letters, digits and hyphens"],
  ];
  return rules.filter(([broken]) => broken).map(([, rule]) => `The name "${name}" ${rule}.`);
}
