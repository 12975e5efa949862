// The gate on a generator: where it works, what it composes, and its `requestAccess`.

import { createRequire } from 'node:module';
import { resolve } from 'node:path';

import type { AccessControl } from '../access-control.js';
import { cannotGate } from '../errors.js';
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
  if (typeof base?.queueTasks !== 'function') {
    throw cannotGate(
      `the generator ${JSON.stringify(resolved)}`,
      'it is not built on yeoman-generator 5 or later',
    );
  }
  if (gatedPrototypes.has(base)) return;
  if (base.composeLocallyWithOptions) gateImports(base);
  else gateRequires(base);
  gatedPrototypes.add(base);

  wrap(base, 'destinationRoot', ({ self, original }, path) => {
    if (typeof path === 'string')
      actorOf(self)?.assert({ path: resolve(path), operation: 'write' });
    // In version 5, this is the first call after the constructor has made the editor.
    if (self.fs) gateEditors(self.fs);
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
}

/** Composing by path imports the module, before the environment hears of it. */
function gateImports(base: Generator): void {
  wrap(base, 'composeLocallyWithOptions', async ({ self, original }, generator, options) => {
    const admissions = self.env && gatedEnvironments.get(self.env);
    const compose = () => original(generator, options);
    return admissions && !generator.Generator
      ? admissions.run(generator.resolved, compose)
      : compose();
  });
}

/** Version 5 tries to `require` whatever string it is to compose. */
function gateRequires(base: Generator): void {
  const home = Object.values(require.cache).find((module) => module?.exports === base.constructor);
  if (!home) throw cannotGate('this copy of yeoman-generator 5', 'it is not a module of its own');
  const find = (name: unknown) => {
    try {
      return typeof name === 'string' ? createRequire(home.filename).resolve(name) : undefined;
    } catch {
      return undefined;
    }
  };
  wrap(base, 'composeWith', ({ self, original }, generator, ...rest) => {
    const admissions = self.env && gatedEnvironments.get(self.env);
    const compose = () => original(generator, ...rest);
    return admissions ? admissions.runNow(find(generator), compose) : compose();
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
