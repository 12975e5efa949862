// `node --import fusejail/register` gates every Yeoman environment that the process makes.
//
// An environment is an EventEmitter, so it is noticed as its constructor starts, through the same
// `EventEmitter.init` that `node:domain` uses. Unlike a hook on the module loader, that works alike
// in every version of Node, also sees a bundled copy of Yeoman, and leaves other programs alone.

import { EventEmitter } from 'node:events';
import { writeSync } from 'node:fs';
import { pathToFileURL } from 'node:url';

import { AccessControl } from './access-control.js';
import { cannotGate } from './errors.js';
import { addon, call } from './native.js';
import { checkVersion, gateEnvironment } from './yeoman/environment.js';
import type { Environment } from './yeoman/types.js';
import { wrap } from './yeoman/wrap.js';

/** The status of fusejail's own failures. */
const FAILED = 125;
/** `--import fusejail/register`, in any of the ways that NODE_OPTIONS may have it. */
const OWN_OPTION = /(?<=^|\s)(?:--import|--require|-r)(?:=|\s+)("?)fusejail\/register\1(?=\s|$)/g;

/** Where the process started. If that folder is gone, only a program that needs it should fail. */
const startedIn = attempt(() => process.cwd());
let policy: AccessControl | undefined;

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Ends the process if `work` fails: the host might catch the error, and go on without a gate. */
function orStop(work: () => void): void {
  try {
    work();
  } catch (error) {
    attempt(() => writeSync(2, `${(error as Error).message}\n`));
    process.exit(FAILED);
  }
}

/** Made no sooner than this, since yo gives up root's rights as it starts. */
function sharedPolicy(): AccessControl {
  if (policy) return policy;
  const auditOnly = process.env.FUSEJAIL_AUDIT === '1';
  const project = startedIn ?? process.cwd();
  call(() => addon().Control.checkImplicitProject(project));
  policy = new AccessControl({ project, interactive: true, auditOnly });
  if (auditOnly)
    console.error('fusejail: FUSEJAIL_AUDIT is set, so accesses are logged and not denied');
  return policy;
}

/** `env` has its methods, but none of its fields yet. */
function gateOnceBuilt(env: Environment): void {
  checkVersion(env);
  let isGated = false;
  // Setting an alias is the last step of the constructor.
  wrap(env, 'alias', ({ original }, ...args) => {
    if (!isGated) orStop(() => gateEnvironment(env, sharedPolicy()));
    isGated = true;
    return original(...args);
  });
  // Should that change, nothing may be loaded or made without the gate.
  const checkIsGated = () => {
    if (!isGated)
      throw cannotGate(`yeoman-environment ${env.getVersion()}`, 'it starts in an unknown way');
  };
  for (const name of ['findMeta', 'instantiate'] as const) {
    wrap(env, name, ({ original }, ...args) => {
      orStop(checkIsGated);
      return (original as (...args: unknown[]) => unknown)(...args);
    });
  }
}

function watchForEnvironments(): void {
  let hasSeenOne = false;
  const hook = EventEmitter as unknown as { init?: (this: object, ...args: unknown[]) => void };
  const { init } = hook;
  hook.init = function (...args) {
    init?.apply(this, args);
    hasSeenOne = true;
    if ('registerStub' in this && 'instantiate' in this)
      orStop(() => gateOnceBuilt(this as unknown as Environment));
  };
  void new EventEmitter();
  if (!hasSeenOne || Number.parseInt(process.versions.node, 10) < 20) {
    throw cannotGate(`Yeoman on Node ${process.version}`, 'its environments would go unnoticed');
  }
}

/** A child process may start in a folder from which the name `fusejail` leads nowhere. */
function pinForChildren(): void {
  const url = pathToFileURL(__filename).href;
  const inherited = process.env.NODE_OPTIONS;
  if (inherited) process.env.NODE_OPTIONS = inherited.replace(OWN_OPTION, () => `--import=${url}`);
  // `fork` passes these on.
  process.execArgv.forEach((word, index, words) => {
    if (word === '--import=fusejail/register') words[index] = `--import=${url}`;
    if (word === 'fusejail/register') words[index] = __filename;
  });
}

orStop(watchForEnvironments);
pinForChildren();
