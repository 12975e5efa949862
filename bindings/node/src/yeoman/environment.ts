// The gate on an environment, which puts the other gates in place.

import { resolve } from 'node:path';

import type { AccessControl } from '../access-control.js';
import { cannotGate } from '../errors.js';
import { Admissions } from './admission.js';
import { context, within } from './context.js';
import { gateEditors } from './editor.js';
import { actorOf, gatedEnvironments, gateGenerators } from './generator.js';
import { StoreGate } from './store.js';
import type { Environment } from './types.js';
import { wrap } from './wrap.js';

/** The major versions of yeoman-environment whose private parts are known. */
const OLDEST = 6;
const NEWEST = 8;

export function gateEnvironment(env: Environment, policy: AccessControl): void {
  checkVersion(env);
  checkParts(env);
  const store = StoreGate.of(env.sharedFs) ?? new StoreGate(env.sharedFs, policy);
  if (store.policy !== policy) {
    throw new Error(
      'fusejail: this environment, or its `sharedFs`, is gated by another AccessControl already',
    );
  }
  if (gatedEnvironments.has(env)) return;

  const admissions = new Admissions(policy);
  gatedEnvironments.set(env, admissions);
  admissions.gate(env);
  gateConstruction(env, admissions);
  attributeTasks(env);
  gateWorkingFolder(env, store);
}

/** Throws unless this version of yeoman-environment can be gated. */
export function checkVersion(env: Partial<Environment>): void {
  const version = env.getVersion?.();
  const major = Number.parseInt(version ?? '', 10);
  if (major >= OLDEST && major <= NEWEST) return;
  throw cannotGate(
    `yeoman-environment ${version ?? 'of an unknown version'}`,
    `only ${OLDEST} to ${NEWEST} can`,
  );
}

/** A later release may have moved something. That must not leave a way round the gate. */
function checkParts(env: Environment): void {
  const parts = {
    'sharedFs.get': env.sharedFs?.get,
    'sharedFs.existsInMemory': env.sharedFs?.existsInMemory,
    'sharedFs.pipeline': env.sharedFs?.pipeline,
    'store.add': env.store?.add,
    'store.getGeneratorsMeta': env.store?.getGeneratorsMeta,
    'runLoop.add': env.runLoop?.add,
    'repository.install': env.repository?.install,
    'composedStore.findFeature': env.composedStore?.findFeature,
    instantiate: env.instantiate,
    queueGenerator: env.queueGenerator,
  };
  for (const [name, part] of Object.entries(parts)) {
    if (typeof part === 'function') continue;
    throw cannotGate(`yeoman-environment ${env.getVersion()}`, `it has no ${name}`);
  }
}

function gateConstruction(env: Environment, admissions: Admissions): void {
  wrap(env, 'instantiate', ({ original }, generator, ...rest) => {
    const [options] = rest;
    const path = options?.meta?.resolved ?? options?.resolved ?? generator.resolved;
    gateGenerators(generator);
    const construct = () => admissions.run(path, () => original(generator, ...rest));
    return within(context() ?? { named: true }, construct);
  });
}

/** The run loop calls every task from its own stack, so each has to bring its context along. */
function attributeTasks(env: Environment): void {
  wrap(env, 'queueGenerator', ({ original }, generator, ...rest) => {
    // The host may have constructed this one itself.
    gateGenerators(generator.constructor as never);
    if (generator.fs) gateEditors(generator.fs);
    return within({ generator: actorOf(generator) }, () => original(generator, ...rest));
  });

  wrap(env.runLoop, 'add', ({ original }, queue, task, ...rest) => {
    const generator = context()?.generator;
    const attributed = (...args: unknown[]) => {
      const isStock =
        queue === 'environment:conflicts' &&
        env.composedStore.findFeature('customCommitTask').length === 0;
      return within({ generator, queue, isStock }, () => task(...args));
    };
    original(queue, attributed, ...rest);
  });
}

/** The package manager runs in this folder, and generators start from it. */
function gateWorkingFolder(env: Environment, store: StoreGate): void {
  let { cwd } = env;
  Object.defineProperty(env, 'cwd', {
    enumerable: true,
    configurable: true,
    get: () => cwd,
    set(path: string) {
      store.actor.assert({ path: resolve(path), operation: 'write' });
      cwd = path;
    },
  });
}
