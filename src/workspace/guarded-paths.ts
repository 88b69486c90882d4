// Which paths of a user's own folder need more care than the rest. Every path here is relative to that folder, with
// forward slashes. Letter case is ignored, as macOS and Windows ignore it.

const SECRET_FOLDER = /(^|\/)\.(ssh|aws|gnupg|kube)(\/|$)/i;
const ENV_FILE = /(^|\/)\.(env(\.[^/]+)?|envrc|dev\.vars)$/i;
const EXAMPLE = /\.(example|sample|template|dist)$/i;
const KEY_FILE =
  /(^|\/)(id_(rsa|dsa|ecdsa|ed25519)|\.(netrc|npmrc|pypirc|pgpass|git-credentials)|credentials\.json|[^/]+\.(pem|key|p12|pfx|jks|keystore))$/i;

/** Whether the path is one where keys are kept by custom. */
export function isSecretPath(path: string): boolean {
  return SECRET_FOLDER.test(path) || KEY_FILE.test(path) || (ENV_FILE.test(path) && !EXAMPLE.test(path));
}
