// The parts of Yeoman that the gate relies on. Several are private there, so its own types, which
// also differ between the versions that are gated, do not serve.

import type { EventEmitter } from 'node:events';
import type { Readable } from 'node:stream';

export interface File {
  path: string;
  contents: Buffer | null;
  stat?: unknown;
  /** `modified` or `deleted` while a change is waiting for the commit. */
  state?: string;
  committed?: boolean;
}

export interface StreamOptions {
  filter?: (file: File) => boolean;
}

/** A store of mem-fs. */
export interface Store extends EventEmitter {
  get(path: string): File;
  add(file: File): Store;
  all(): File[];
  existsInMemory(path: string): boolean;
  stream(options?: StreamOptions): Readable;
  pipeline(...optionsAndStages: unknown[]): Promise<void>;
}

export interface CopyOptions {
  noGlob?: boolean;
  fromBasePath?: string;
  globOptions?: { cwd?: string; fs?: object };
  transformData?: unknown;
  fileTransform?: (file: { sourcePath: string }) => unknown;
  process?: (contents: Buffer, path: string, ...rest: unknown[]) => unknown;
  processFile?: (this: Editor, path: string) => unknown;
}

/** An editor of mem-fs-editor: a generator's `this.fs`. */
export interface Editor {
  store: Store;
  copy(from: string | string[], to: string, options?: CopyOptions, ...rest: unknown[]): unknown;
  copyAsync(
    from: string | string[],
    to: string,
    options?: CopyOptions,
    ...rest: unknown[]
  ): unknown;
  commit(...args: unknown[]): unknown;
  delete(paths: string | string[], options?: CopyOptions): unknown;
}

export interface Generator {
  env?: object;
  fs?: Editor;
  requestAccess?: unknown;
  destinationRoot(path?: string): string;
  sourceRoot(path?: string): string;
  queueTasks?: unknown;
  composeWith(generator: unknown, ...rest: unknown[]): unknown;
  /** From version 6 on. */
  composeLocallyWithOptions?(
    generator: { Generator?: unknown; resolved?: string },
    options?: unknown,
  ): Promise<unknown>;
}

/** Where a generator is. The environment's records of generators and their classes have this. */
export interface Located {
  resolved?: string;
  packagePath?: string;
}

export interface GeneratorClass extends Located {
  prototype: Generator;
}

/** The environment's record of a generator, whose methods import it. */
export interface Meta extends Located {
  [method: string]: unknown;
}

export interface Environment {
  cwd: string;
  sharedFs: Store;
  store: {
    add(meta: Located, ...rest: unknown[]): Meta;
    getGeneratorsMeta(): Record<string, Meta>;
  };
  runLoop: { add(queue: string, task: (...args: unknown[]) => unknown, ...rest: unknown[]): void };
  composedStore: { findFeature(name: string): unknown[] };
  repository: {
    repositoryPath: string;
    install(specs: string | string[], ...rest: unknown[]): unknown;
  };
  getVersion(): string;
  alias(...args: unknown[]): unknown;
  findMeta(...args: unknown[]): unknown;
  create(...args: unknown[]): unknown;
  composeWith(...args: unknown[]): unknown;
  instantiate(
    generator: GeneratorClass,
    options?: Located & { meta?: Located },
    ...rest: unknown[]
  ): unknown;
  queueGenerator(generator: Generator, ...rest: unknown[]): unknown;
  execute?(...args: unknown[]): unknown;
  installLocalGenerators?(
    packages: Record<string, string | undefined>,
    ...rest: unknown[]
  ): unknown;
}
