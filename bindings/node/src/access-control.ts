import { addon, after, call, type Control, type Eventually } from './native.js';
import { checked, guarded, nativeOptions } from './options.js';
import type { Access, Allowed, Options, Remember, SavedGrant, SessionGrant } from './types.js';

/** What all the views of one policy share. */
class Execution {
  /** Those whose log is yet to be sealed. */
  static readonly #open = new Set<Execution>();

  /** Kept from the garbage collector, which would end them. */
  readonly grants = new Set<object>();

  constructor(readonly control: Control) {
    if (Execution.#open.size === 0) process.on('exit', Execution.#sealAll);
    Execution.#open.add(this);
  }

  close(status?: number): void {
    if (!Execution.#open.delete(this)) return;
    if (Execution.#open.size === 0) process.off('exit', Execution.#sealAll);
    call(() => this.control.close(status));
  }

  static #sealAll(status: number): void {
    for (const execution of Execution.#open) {
      try {
        execution.close(Number(status));
      } catch (error) {
        console.error((error as Error).message);
      }
    }
  }
}

/** Stands in for the options where an `AccessControl` is made around a policy that exists. */
class Existing {
  constructor(
    readonly control: Control,
    readonly execution: Execution,
  ) {}
}

/**
 * The policy of one execution of a generator, with its audit log.
 *
 * It contains accidents and untrusted settings. It is no sandbox: code that does not consult it is
 * not held by it.
 */
export class AccessControl implements Disposable {
  readonly #control: Control;
  readonly #execution: Execution;

  /** Reads the user's permissions and starts a run in the log, or joins an enclosing `fusejail run`. */
  constructor(options: Options = {}) {
    if (options instanceof Existing) {
      this.#control = options.control;
      this.#execution = options.execution;
      return;
    }
    const settings = nativeOptions(options);
    this.#control = call(() =>
      addon().Control.open(settings, options.prompt && guarded(options.prompt)),
    );
    this.#execution = new Execution(this.#control);
  }

  /** Allows everything, and touches no file of fusejail's. This is for a generator's own tests. */
  static permissive(): AccessControl {
    const control = addon().Control.permissive();
    return new AccessControl(new Existing(control, new Execution(control)) as Options);
  }

  /** The name of this execution for `fusejail log`, if it has a log of its own. */
  get runId(): string | undefined {
    return this.#control.runId() ?? undefined;
  }

  /** The same policy, with accesses, questions and errors that name the generator `NAME@VERSION`. */
  forPackage(name: string): AccessControl {
    return this.#view(call(() => this.#control.forPackage(name)));
  }

  /** Judges and logs an access. It never asks. Throws `FileAccessDeniedError`. */
  assert(access: Access): Allowed {
    return call(() => this.#control.assert(...checked(access)));
  }

  /** As `assert`, but asks the user about a path that a grant would open. */
  async check(access: Access): Promise<Allowed> {
    return this.checkEagerly(access);
  }

  /** Whether `assert` would allow an access. Nothing is logged. */
  permits(access: Access): boolean {
    return call(() => this.#control.permits(...checked(access)));
  }

  /** Asks the user for a whole folder or a file, unless it is granted. Rejects after a no. */
  async request(scope: Access, remember: Remember = 'session'): Promise<void> {
    await call(() => this.#control.request(...checked(scope), remember));
  }

  /** Grants a folder or a file without asking. Protected paths and denies stay as they are. */
  grantSession(scope: Access): SessionGrant {
    const grant = call(() => this.#control.grantSession(...checked(scope)));
    const { grants } = this.#execution;
    grants.add(grant);
    const revoke = () => {
      grants.delete(grant);
      grant.revoke();
    };
    return { revoke, [Symbol.dispose]: revoke };
  }

  /** Every grant in the user's permissions file. */
  savedGrants(): SavedGrant[] {
    return call(() => this.#control.savedGrants());
  }

  /** Removes the saved grants of exactly `path`, and says whether there were any. */
  revoke(path: string): boolean {
    return call(() => this.#control.revoke(path));
  }

  /** Resolves if the generator `NAME[@VERSION]` may run. Call it before installing or importing one. */
  async admit(name: string): Promise<void> {
    await call(() => this.#control.admit(name));
  }

  /**
   * Admits the package that holds the file or folder at `path`, makes it readable, and asks about
   * the access that it declares. Gives the policy as `forPackage` does.
   */
  async admitModule(path: string): Promise<AccessControl> {
    return this.admitEagerly(path, false);
  }

  /** Judges a read and carries it out. A settings file comes without its credentials. */
  readFile(path: string): Buffer {
    return call(() => this.#control.readFile(path));
  }

  /** Judges a write and carries it out. A settings file keeps its credentials. */
  writeFile(path: string, content: string | Uint8Array): void {
    call(() => this.#control.writeFile(path, Buffer.from(content)));
  }

  /** Says that files were written after a `write` was allowed, so that a new `.env` can be read back. */
  markCreated(paths: string[]): void {
    call(() => this.#control.markCreated(paths));
  }

  /** Seals the log, after which all access is refused. The exit of the process does this too. */
  close(): void {
    this.#execution.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  /** @internal `check`, without a promise unless the user is asked. */
  checkEagerly(access: Access): Eventually<Allowed> {
    return call(() => this.#control.check(...checked(access)));
  }

  /** @internal `admitModule`, likewise. What the user has `named` is admitted unless it is blocked. */
  admitEagerly(path: string, named: boolean): Eventually<AccessControl> {
    return after(
      call(() => this.#control.admitModule(path, named)),
      (control) => this.#view(control),
    );
  }

  /** @internal Whether a listing may show `path`. */
  isVisible(path: string): boolean {
    return call(() => this.#control.isVisible(path));
  }

  #view(control: Control): AccessControl {
    return new AccessControl(new Existing(control, this.#execution) as Options);
  }
}
