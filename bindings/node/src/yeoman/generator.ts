// The gate on a generator: where it works, what it composes, and its `requestAccess`.

import { resolve } from 'node:path';

import type { AccessControl } from '../access-control.js';
import type { Access, Remember } from '../types.js';
import type { Admissions } from './admission.js';
import { context } from './context.js';
import { gateEditors } from './editor.js';
import type { Generator, GeneratorClass } from './types.js';
import { wrap } from './wrap.js';

/** What a generator gains in a gated environment. */
export interface GatedGenerator {
  /** Asks the user for a folder or a file, unless it is granted. Rejects after a no. */
  requestAccess(scope: Access, remember?: Remember): Promise<void>;
}

/** The environments that have a gate. */
export const gatedEnvironments = new WeakMap<object, Admissions>();

const gatedPrototypes = new WeakSet<Generator>();
const actors = new WeakMap<Generator, AccessControl>();
const haveSourceRoot = new WeakSet<Generator>();

/**
 * Gates the copy of yeoman-generator that a class extends. It has to be the prototype, since a
 * constructor already reads files and makes folders. Generators of other environments are as before.
 */
export function gateGenerators({ prototype, resolved }: GeneratorClass): void {
  const base = baseOf(prototype);
  if (typeof base?.composeLocallyWithOptions !== 'function') {
    throw new Error(
      `fusejail: the generator ${JSON.stringify(resolved)} cannot be gated, as it is not built on ` +
        'yeoman-generator 6 or later; run it under `fusejail run` instead',
    );
  }
  if (gatedPrototypes.has(base)) return;
  gatedPrototypes.add(base);

  wrap(base, 'destinationRoot', ({ self, original }, path) => {
    if (typeof path === 'string')
      actorOf(self)?.assert({ path: resolve(path), operation: 'write' });
    return original(path);
  });

  wrap(base, 'sourceRoot', ({ self, original }, path) => {
    const actor = typeof path === 'string' && actorOf(self);
    if (!actor) return original(path);
    if (haveSourceRoot.has(self)) {
      actor.assert({ path: resolve(path), operation: 'read' });
    } else {
      // This is the base constructor, setting a default just after it has made the editor.
      haveSourceRoot.add(self);
      if (self.fs) gateEditors(self.fs);
    }
    return original(path);
  });

  // Composing by path imports the module itself, before the environment hears of it.
  wrap(base, 'composeLocallyWithOptions', async ({ self, original }, generator, options) => {
    const admissions = self.env && gatedEnvironments.get(self.env);
    const compose = () => original(generator, options);
    return admissions && !generator.Generator
      ? admissions.run(generator.resolved, compose)
      : compose();
  });
}

/** The policy as it applies to `generator`, if its environment has a gate. */
export function actorOf(generator: Generator): AccessControl | undefined {
  const admissions = generator.env && gatedEnvironments.get(generator.env);
  if (!admissions || actors.has(generator)) return actors.get(generator);

  // The first call comes from the constructor, which runs on the generator's behalf.
  const actor = context()?.generator ?? admissions.policy;
  actors.set(generator, actor);
  const requestAccess: GatedGenerator['requestAccess'] = (scope, remember) =>
    actor.request(scope, remember);
  generator.requestAccess ??= requestAccess;
  return actor;
}

/** The last prototype in the chain that has a `destinationRoot` of its own. */
function baseOf(prototype: object | null): Generator | undefined {
  if (!prototype) return undefined;
  const own = Object.hasOwn(prototype, 'destinationRoot') ? (prototype as Generator) : undefined;
  return baseOf(Object.getPrototypeOf(prototype) as object | null) ?? own;
}
