// Admitting a generator before its package is installed, and before its module is imported.

import { isAbsolute } from 'node:path';

import type { AccessControl } from '../access-control.js';
import { after, type Eventually } from '../native.js';
import { context, within } from './context.js';
import type { Environment, Meta } from './types.js';
import { wrap } from './wrap.js';

/** The methods of a record that run the generator's code, and whose callers accept a promise. */
const IMPORTS = [
  'importGenerator',
  'importModule',
  'importSibling',
  'instantiate',
  'instantiateHelp',
];
/** Those whose callers do not. */
const REQUIRES = ['requireModule', 'requireSibling'];

/** The generators that one environment has admitted. */
export class Admissions {
  readonly #byModule = new Map<string, AccessControl>();

  constructor(readonly policy: AccessControl) {}

  /**
   * Admits the generator in the module at `path`, and runs `work` on its behalf. A class that has no
   * module is part of whoever supplied it.
   */
  run<T>(path: string | undefined, work: () => T): T | Promise<Awaited<T>> {
    return after(this.#admit(path), (generator) =>
      within({ ...context(), generator, named: false }, work),
    );
  }

  /** As `run`, for a caller that cannot wait for the user's answer. */
  runNow<T>(path: string | undefined, work: () => T): T {
    const admitted = this.#admit(path);
    if (!(admitted instanceof Promise)) return this.run(path, work) as T;
    admitted.catch(() => {});
    throw new Error(
      `fusejail: ${JSON.stringify(path)} is being loaded in a way that cannot wait for your answer; ` +
        'admit its package beforehand with `fusejail generators allow`, and grant what it declares',
    );
  }

  /** Gates every way in which `env` installs or imports a generator. */
  gate(env: Environment): void {
    Object.values(env.store.getGeneratorsMeta()).forEach((meta) => this.#gateRecord(meta));
    wrap(env.store, 'add', ({ original }, ...args) => this.#gateRecord(original(...args)));

    // What the host runs is the user's choice. What is composed may come from a project's settings.
    for (const name of ['create', 'execute'] as const) {
      wrap(env, name, ({ original }, ...args) =>
        within(context() ?? { named: true }, () => original(...args)),
      );
    }
    wrap(env, 'composeWith', ({ original }, ...args) =>
      within({ ...context(), named: false }, () => original(...args)),
    );

    // Yeoman has a question of its own before it installs, which a refusal makes pointless.
    wrap(env, 'installLocalGenerators', async ({ original }, packages, ...rest) => {
      await this.#admitAll(
        Object.entries(packages).map(([name, range]) => (range ? `${name}@${range}` : name)),
      );
      return original(packages, ...rest);
    });
    wrap(env.repository, 'install', async ({ self, original }, specs, ...rest) => {
      await this.#admitAll([specs].flat());
      await this.policy.check({ path: self.repositoryPath, operation: 'write' });
      return original(specs, ...rest);
    });
  }

  #admit(path: string | undefined): Eventually<AccessControl | undefined> {
    if (path === undefined || !isAbsolute(path)) return context()?.generator;
    const remember = (generator: AccessControl) => {
      this.#byModule.set(path, generator);
      return generator;
    };
    return (
      this.#byModule.get(path) ??
      after(this.policy.admitEagerly(path, context()?.named ?? false), remember)
    );
  }

  async #admitAll(specs: string[]): Promise<void> {
    for (const spec of specs) await this.policy.admit(spec);
  }

  #gateRecord(meta: Meta): Meta {
    const methods = meta as Record<string, (...args: unknown[]) => unknown>;
    for (const name of IMPORTS) {
      wrap(methods, name, ({ original }, ...args) =>
        this.run(meta.resolved, () => original(...args)),
      );
    }
    for (const name of REQUIRES) {
      wrap(methods, name, ({ original }, ...args) =>
        this.runNow(meta.resolved, () => original(...args)),
      );
    }
    return meta;
  }
}
