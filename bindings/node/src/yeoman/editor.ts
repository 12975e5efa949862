// The gate on what mem-fs-editor asks of the disk behind the store's back: globs and templates.

import { type Dirent, readdir, readdirSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';

import { Commit, isFolder } from './commit.js';
import { context, within } from './context.js';
import { StoreGate } from './store.js';
import { guardTemplates } from './templates.js';
import type { CopyOptions, Editor } from './types.js';
import { wrap } from './wrap.js';

const gatedPrototypes = new WeakSet<Editor>();

/** Gates all editors of the same class as `editor`. Those on a store without a gate are as before. */
export function gateEditors(editor: Editor): void {
  const prototype = Object.getPrototypeOf(editor) as Editor;
  if (gatedPrototypes.has(prototype)) return;
  gatedPrototypes.add(prototype);

  for (const name of ['copy', 'copyAsync'] as const) {
    wrap(prototype, name, ({ self, original }, from, to, options?, ...rest) => {
      const gate = StoreGate.of(self.store);
      if (!gate) return original(from, to, options, ...rest);
      const folder = options?.fromBasePath ?? options?.globOptions?.cwd ?? '.';
      const glob = new Glob(gate, from, folder);
      const copy = () => original(from, to, glob.guard(guardTemplates(gate, options)), ...rest);
      return name === 'copy' ? glob.run(copy) : glob.runAsync(copy);
    });
  }

  // Before mem-fs-editor 11, a commit took a list of transforms, and ran them outside the store.
  wrap(prototype, 'commit', ({ self, original }, ...args) => {
    const gate = StoreGate.of(self.store);
    if (gate && Array.isArray(args[0])) args[0] = [...args[0], new Commit(gate).barrier()];
    return original(...args);
  });

  wrap(prototype, 'delete', ({ self, original }, paths, options) => {
    const gate = StoreGate.of(self.store);
    if (!gate) return original(paths, options);
    const glob = new Glob(gate, paths, '.');
    return glob.run(() => {
      // The editor would delete the files one by one. A folder is refused whole, or not at all.
      for (const path of glob.patterns.filter(isFolder)) {
        gate.actor.assert({ path, operation: 'delete-recursive' });
      }
      return original(paths, glob.guard({ ...options, noGlob: false }));
    });
  });
}

/** One call of the editor that may search the disk. */
class Glob {
  readonly patterns: string[];
  /** For each pattern, the path that the editor looks at before it searches. */
  readonly #starts: string[];
  readonly #state: { refusal?: unknown } = {};

  constructor(
    readonly gate: StoreGate,
    patterns: string | string[],
    folder: string,
  ) {
    this.patterns = [patterns]
      .flat()
      .filter((pattern) => !pattern.startsWith('!'))
      .map((pattern) => resolve(folder, pattern));
    this.#starts = this.patterns.map((pattern) => {
      const star = pattern.indexOf('*');
      return star === -1 ? pattern : dirname(pattern.slice(0, star + 1));
    });
  }

  run<T>(work: () => T): T {
    try {
      return this.#begin(work);
    } finally {
      this.#throwRefusal();
    }
  }

  async runAsync<T>(work: () => T): Promise<T> {
    try {
      return await this.#begin(work);
    } finally {
      this.#throwRefusal();
    }
  }

  /** `options`, with functions for the search that judge each folder before it is listed. */
  guard(options: CopyOptions): CopyOptions {
    if (options.noGlob) return options;
    type Listed = (error: Error | null, entries?: Dirent[]) => void;
    const fs = {
      ...options.globOptions?.fs,
      readdirSync: (folder: string) => {
        const shown = this.#filterFor(folder);
        return shown ? readdirSync(folder, { withFileTypes: true }).filter(shown) : [];
      },
      readdir: (folder: string, _options: unknown, done: Listed) => {
        const shown = this.#filterFor(folder);
        if (!shown) return process.nextTick(done, null, []);
        readdir(folder, { withFileTypes: true }, (error, all) => done(error, all?.filter(shown)));
      },
    };
    return { ...options, globOptions: { ...options.globOptions, fs } };
  }

  #begin<T>(work: () => T): T {
    for (const path of this.#starts) {
      if (!this.gate.store.existsInMemory(path))
        this.gate.actor.assert({ path, operation: 'read' });
    }
    return within({ ...context(), glob: this.#state }, work);
  }

  /** Which entries of a folder the search may see, or nothing if the search is refused. */
  #filterFor(name: string): ((entry: Dirent) => boolean) | undefined {
    const path = resolve(name);
    const read = { path, operation: 'read' } as const;
    // A search may set out from a folder above what it is after. It then sees only the way down.
    const leadsOn = (place: string) =>
      this.#starts.some((start) => (start + sep).startsWith(join(place, sep)));
    if (leadsOn(path) && !this.#starts.includes(path) && !this.gate.actor.permits(read)) {
      return (entry) => leadsOn(join(path, entry.name));
    }
    try {
      this.gate.actor.assert(read);
      return (entry) => this.gate.actor.isVisible(join(path, entry.name));
    } catch (error) {
      this.#state.refusal ??= error;
      return undefined;
    }
  }

  #throwRefusal(): void {
    if (this.#state.refusal) throw this.#state.refusal;
  }
}
