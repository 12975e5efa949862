// The gate on the store of mem-fs, through which an editor reads the disk and commits to it.

import { devNull, homedir } from 'node:os';
import { join, resolve } from 'node:path';

import type { AccessControl } from '../access-control.js';
import { Commit } from './commit.js';
import { context } from './context.js';
import type { File, Store } from './types.js';
import { wrap } from './wrap.js';

const gates = new WeakMap<Store, StoreGate>();

export class StoreGate {
  /** The paths that were judged and read from the disk. */
  readonly loaded = new Set<string>();

  /** Who last changed each path, since the commit runs long after. */
  readonly #authors = new Map<string, AccessControl>();
  /** Where Yeoman remembers answers. It reads the file for every generator. */
  readonly #globalConfig = join(homedir(), '.yo-rc-global.json');
  #globalConfigIsBlank = false;

  static of(store: Store): StoreGate | undefined {
    return gates.get(store);
  }

  constructor(
    readonly store: Store,
    readonly policy: AccessControl,
  ) {
    gates.set(store, this);
    store.prependListener('change', (path: string) => {
      const author = context()?.generator;
      if (author) this.#authors.set(path, author);
    });
    wrap(store, 'get', ({ original }, path) => {
      const refusal = context()?.glob?.refusal;
      if (refusal) throw refusal;
      return store.existsInMemory(path) ? original(path) : this.#load(resolve(path), original);
    });
    wrap(store, 'pipeline', ({ original }, ...args) => new Commit(this).run(original, args));
    wrap(store, 'stream', ({ original }, options) => {
      new Commit(this).beforeStreaming(options);
      return original(options);
    });
  }

  /** The policy as it applies to the running code. */
  get actor(): AccessControl {
    return context()?.generator ?? this.policy;
  }

  authorOf(file: File): AccessControl {
    return this.#authors.get(file.path) ?? this.actor;
  }

  /** Whether a change to `file` is to be dropped rather than committed or refused. */
  staysInMemory(file: File): boolean {
    // Saving what began blank would wipe the real file, even if it has been granted since.
    return (
      file.path === this.#globalConfig &&
      (this.#globalConfigIsBlank ||
        !this.authorOf(file).permits({ path: file.path, operation: 'write' }))
    );
  }

  #load(path: string, get: Store['get']): File {
    const read = { path, operation: 'read' } as const;
    if (path === this.#globalConfig && !this.actor.permits(read)) {
      this.#globalConfigIsBlank = true;
      this.store.add(this.#blank(path));
      return get(path);
    }
    const stripped = this.actor.assert(read).filtered ? this.actor.readFile(path) : undefined;
    const file = get(path);
    if (stripped) file.contents = stripped;
    this.loaded.add(path);
    return file;
  }

  /** A file without content, of the class that this version of mem-fs uses. */
  #blank(path: string): File {
    const spare = new (this.store.constructor as new () => Store)();
    return Object.assign(spare.get(devNull), { history: [path], contents: null, stat: null });
  }
}
