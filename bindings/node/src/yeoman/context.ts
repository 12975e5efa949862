// On whose behalf the running code acts. It follows the code through promises and callbacks.

import { AsyncLocalStorage } from 'node:async_hooks';

import type { AccessControl } from '../access-control.js';

export interface Context {
  /** The policy as it applies to the running generator. Absent while the host's own code runs. */
  generator?: AccessControl | undefined;
  /** The queue of Yeoman's run loop that the running task came from. */
  queue?: string;
  /** Whether that task is the environment's own commit. */
  isStock?: boolean;
  /** Whether the host itself named the generator that is being loaded. */
  named?: boolean;
  /** Set by a glob that was refused a folder: the globbing libraries swallow errors. */
  glob?: { refusal?: unknown };
}

const storage = new AsyncLocalStorage<Context>();

export function context(): Context | undefined {
  return storage.getStore();
}

/** Runs `work`, and all that it starts, in `next`. */
export function within<T>(next: Context, work: () => T): T {
  return storage.run(next, work);
}
