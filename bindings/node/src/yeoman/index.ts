import { AccessControl } from '../access-control.js';
import { gateEnvironment } from './environment.js';
import type { Environment } from './types.js';

export type { GatedGenerator } from './generator.js';

/**
 * Puts a Yeoman environment under `policy`, and gives it back. Call it before the environment looks
 * for generators or runs one. Several environments can share one policy.
 *
 * This contains accidents and untrusted settings. It is no sandbox: it does not see `node:fs`,
 * child processes, or an `include()` in a template.
 *
 * Throws if this version of yeoman-environment cannot be gated.
 */
export function gate<T extends { cwd: string; sharedFs: object }>(
  env: T,
  policy: AccessControl,
): T {
  if (!(policy instanceof AccessControl)) {
    throw new TypeError('fusejail: gate() takes an environment and an AccessControl');
  }
  gateEnvironment(env as unknown as Environment, policy);
  return env;
}
