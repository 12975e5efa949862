// Judging what a pipeline of the store may put on the disk.

import { lstatSync } from 'node:fs';
import { Transform } from 'node:stream';

import type { Access } from '../types.js';
import { context } from './context.js';
import type { StoreGate } from './store.js';
import type { File, Store, StreamOptions } from './types.js';

/** One pipeline. Which of its stages write cannot be known, so any of them is taken to. */
export class Commit {
  /** The state in which each path was allowed. */
  readonly #allowed = new Map<string, string>();
  /** The settings files whose credentials a plain write would lose. */
  readonly #filtered = new Set<string>();

  constructor(readonly gate: StoreGate) {}

  /** Runs the store's `pipeline`, judging all changes first, and again what a stage has moved. */
  async run(pipeline: Store['pipeline'], args: unknown[]): Promise<void> {
    const [options, stages] = isStage(args[0])
      ? [{}, args]
      : [(args[0] ?? {}) as StreamOptions, args.slice(1)];
    const isStock = context()?.isStock;
    if (stages.length === 0 || (onlyTransforms() && !stages.some(isCommitStage))) {
      return pipeline(...args);
    }

    await this.#judge(this.#selected(options));
    const [first] = this.#filtered;
    if (first && !isStock && !stages.some(isCommitStage)) throw wouldLoseCredentials(first);
    await pipeline(options, ...(isStock ? this.#guardStock(stages) : this.#guardCustom(stages)));
    const written = this.gate.store
      .all()
      .filter((file) => file.committed && this.#allowed.get(file.path) === 'modified');
    this.gate.policy.markCreated(written.map((file) => file.path));
  }

  /** For the store's `stream`, through which old editors commit. It cannot wait for an answer. */
  beforeStreaming(options: StreamOptions = {}): void {
    if (onlyTransforms()) return;
    for (const file of this.#selected(options)) {
      if (!this.#needsJudging(file)) continue;
      const { filtered } = this.gate.authorOf(file).assert(accessFor(file));
      if (filtered && file.state !== 'deleted') throw wouldLoseCredentials(file.path);
    }
  }

  /** Yeoman's own stages move no file, so none is held back, and their disk work still overlaps. */
  #guardStock(stages: unknown[]): unknown[] {
    return stages.toSpliced(-1, 0, this.#checkpoint());
  }

  /** A generator's stages may move any file, and a refusal must come before the first is written. */
  #guardCustom(stages: unknown[]): unknown[] {
    return stages.flatMap((stage, index) => [
      ...(index > 0 ? [this.barrier()] : []),
      ...(isCommitStage(stage) ? [this.#checkpoint()] : []),
      stage,
    ]);
  }

  #selected({ filter = () => true }: StreamOptions): File[] {
    return this.gate.store.all().filter((file) => file.state && filter(file));
  }

  #needsJudging(file: File): boolean {
    if (!file.state || this.#allowed.get(file.path) === file.state) return false;
    if (this.gate.staysInMemory(file)) delete file.state;
    return file.state !== undefined;
  }

  async #judge(files: File[]): Promise<void> {
    for (const file of files) {
      if (!this.#needsJudging(file)) continue;
      // One at a time: an answer about one file usually settles its neighbours.
      const verdict = this.gate.authorOf(file).checkEagerly(accessFor(file));
      const { filtered } = verdict instanceof Promise ? await verdict : verdict;
      if (filtered) this.#filtered.add(file.path);
      this.#allowed.set(file.path, file.state as string);
    }
  }

  /** The stage before the one that writes. It passes each file on once that is allowed. */
  #checkpoint(): Transform {
    return new Transform({
      objectMode: true,
      transform: (file: File, _encoding, done) => {
        if (!this.#needsJudging(file) && !this.#filtered.has(file.path)) done(null, file);
        else this.#judgeAndSave(file).then(() => done(null, file), done);
      },
    });
  }

  /** Saves a settings file through the policy, which puts its credentials back. */
  async #judgeAndSave(file: File): Promise<void> {
    await this.#judge([file]);
    if (!this.#filtered.has(file.path) || file.state !== 'modified' || !file.contents) return;
    this.gate.authorOf(file).writeFile(file.path, file.contents);
    file.committed = true;
    delete file.state;
  }

  /** A stage that passes no file on until all are allowed. */
  barrier(): Transform {
    const held: File[] = [];
    const barrier = new Transform({
      objectMode: true,
      transform: (file: File, _encoding, done) => {
        held.push(file);
        done();
      },
      flush: (done) => {
        const release = () => {
          for (const file of held) barrier.push(file);
          done();
        };
        this.#judge(held).then(release, done);
      },
    });
    return barrier;
  }
}

function wouldLoseCredentials(path: string): Error {
  return new Error(
    `fusejail: ${JSON.stringify(path)} holds credentials, which this generator's own way of committing ` +
      'would lose; move them to the same file in your home folder, or use `fusejail run`',
  );
}

function accessFor({ path, state }: File): Access {
  if (state !== 'deleted') return { path, operation: 'write' };
  // The commit removes a folder with all that is in it.
  return { path, operation: isFolder(path) ? 'delete-recursive' : 'delete' };
}

/** Whether `path` is itself a folder, not a link to one. */
export function isFolder(path: string): boolean {
  try {
    return lstatSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** Whether this is the queue of `queueTransformStream`, which Yeoman keeps for work in memory. */
function onlyTransforms(): boolean {
  return context()?.queue === 'transform';
}

function isStage(value: unknown): boolean {
  return (
    typeof value === 'function' ||
    (value instanceof Object && ('readable' in value || 'writable' in value))
  );
}

/** Whether `stage` is plainly the one of mem-fs-editor that writes. */
function isCommitStage(stage: unknown): boolean {
  return stage instanceof Transform && String(stage._transform).includes('commitFileAsync');
}
