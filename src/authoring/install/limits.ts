export const MEBIBYTE = 2 ** 20;

export const LIMITS = {
  skillFiles: 5000,
  skillBytes: 100 * MEBIBYTE,
  sourceFiles: 200_000,
  /** Of a download, and of all that one command takes from a source. */
  sourceBytes: 500 * MEBIBYTE,
  gitSeconds: 300,
  silentSeconds: 120,
  previousVersions: 3,
  /** How long a folder outlives its use, so that turns under way can finish. */
  graceMinutes: 60,
};
