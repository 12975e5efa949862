// The addon that `addon/` builds. It is loaded at first use, so that a process which only inherits
// `fusejail/register` pays nothing for it.

import { join } from 'node:path';

import { translated } from './errors.js';
import type { Allowed, Question, SavedGrant } from './types.js';

/** A promise only if the user had to be asked. */
export type Eventually<T> = T | Promise<T>;

export interface NativeOptions {
  project: string | undefined;
  generator: string | undefined;
  read: string[];
  write: string[];
  deny: string[];
  unprotect: string[];
  auditOnly: boolean;
  interactive: boolean;
}

export interface Control {
  forPackage(name: string): Control;
  assert(path: string, operation: string): Allowed;
  permits(path: string, operation: string): boolean;
  isVisible(path: string): boolean;
  check(path: string, operation: string): Eventually<Allowed>;
  request(path: string, operation: string, remember: string): Eventually<void>;
  grantSession(path: string, operation: string): { revoke(): void };
  savedGrants(): SavedGrant[];
  revoke(path: string): boolean;
  admit(name: string): Eventually<void>;
  admitModule(path: string, named: boolean): Eventually<Control>;
  markCreated(paths: string[]): void;
  readFile(path: string): Buffer;
  writeFile(path: string, content: Buffer): void;
  runId(): string | null;
  close(status?: number): void;
}

interface Addon {
  Control: {
    open(options: NativeOptions, prompt?: (question: Question) => Promise<string>): Control;
    permissive(): Control;
    checkImplicitProject(folder: string): void;
  };
}

export function addon(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  try {
    return require(join(__dirname, `fusejail.${platform}.node`)) as Addon;
  } catch (cause) {
    const [detail] = (cause as Error).message.split('\n');
    const fix = 'pack it on this kind of machine, with `npm ci && npm pack` in bindings/node';
    throw new Error(
      `the package fusejail has no addon that works on ${platform} (${detail}); ${fix}`,
      { cause },
    );
  }
}

/** Makes a call of the addon, and turns its errors into the public ones. */
export function call<T>(work: () => T): T {
  try {
    const result = work();
    if (!(result instanceof Promise)) return result;
    return result.catch((error: unknown) => Promise.reject(translated(error))) as T;
  } catch (error) {
    throw translated(error);
  }
}

/** Goes on with `value`: at once, unless it is a promise. */
export function after<T, U>(value: Eventually<T>, next: (value: T) => U): U | Promise<Awaited<U>> {
  return value instanceof Promise ? (value.then(next) as Promise<Awaited<U>>) : next(value);
}
