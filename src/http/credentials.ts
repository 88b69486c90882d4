import { AsyncLocalStorage } from "node:async_hooks";
import { createHash } from "node:crypto";
import { HTTPException } from "hono/http-exception";
import { CompactEncrypt, compactDecrypt } from "jose";

const prefix = "skillgate-credential-";

/** The user's own credentials among a request's headers, by lower-case name. */
export function credentialsIn(headers: Headers | undefined): Record<string, string> {
  const sent = [...(headers ?? [])].filter(([name]) => name.startsWith(prefix));
  return Object.fromEntries(sent.map(([name, value]) => [name.slice(prefix.length).replaceAll("-", "_"), value]));
}

/** Carries a user's credentials from their request to the replica that runs it: encrypted, and only until the run ends. */
export class Credentials {
  readonly #key: Uint8Array | undefined;
  readonly #ofRequest = new AsyncLocalStorage<Headers>();

  constructor(secret: string | undefined) {
    this.#key = secret ? createHash("sha256").update(secret).digest() : undefined;
  }

  during<T>(request: Request, handle: () => T): T {
    return this.#ofRequest.run(request.headers, handle);
  }

  /** Encrypts the credentials of the request that is being handled, if it has any. */
  async seal(): Promise<string | undefined> {
    const values = credentialsIn(this.#ofRequest.getStore());
    if (Object.keys(values).length === 0) return undefined;
    if (!this.#key)
      throw new HTTPException(422, { message: "This server takes credentials only once SKILLGATE_SECRET is set." });
    return new CompactEncrypt(Buffer.from(JSON.stringify(values)))
      .setProtectedHeader({ alg: "dir", enc: "A256GCM" })
      .encrypt(this.#key);
  }

  /**
   * Decrypts credentials. If the secret has changed there are none, and a skill that needs one reports it as missing.
   */
  async open(sealed: string | null): Promise<Record<string, string>> {
    const opened = sealed && this.#key && (await compactDecrypt(sealed, this.#key).catch(() => undefined));
    return opened ? JSON.parse(Buffer.from(opened.plaintext).toString()) : {};
  }
}
