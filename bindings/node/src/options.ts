// Checking what a caller without types may pass.

import { inspect } from 'node:util';

import type { NativeOptions } from './native.js';
import type { Access, Answer, Options, Question } from './types.js';

const isText = (value: unknown) => typeof value === 'string' && value !== '';
const TEXT = ['a string that is not empty', isText] as const;
const LIST = [
  'an array of paths',
  (value: unknown) => Array.isArray(value) && value.every(isText),
] as const;
const FLAG = ['true or false', (value: unknown) => typeof value === 'boolean'] as const;

const KINDS: Record<keyof Options, readonly [string, (value: unknown) => boolean]> = {
  project: TEXT,
  interactive: FLAG,
  prompt: ['a function', (value) => typeof value === 'function'],
  generator: TEXT,
  read: LIST,
  write: LIST,
  deny: LIST,
  unprotect: LIST,
  auditOnly: FLAG,
};

const ANSWERS: Answer[] = ['once', 'always', 'no', 'never', 'no-to-all'];

/** A misspelt `deny` must not pass for no deny at all, so unknown options are refused. */
export function nativeOptions(options: Options): NativeOptions {
  if (typeof options !== 'object' || options === null) {
    throw new TypeError(`fusejail: the options must be an object, not ${inspect(options)}`);
  }
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(KINDS, name)) {
      const known = Object.keys(KINDS).join(', ');
      throw new TypeError(`fusejail: there is no option ${inspect(name)}; there are: ${known}`);
    }
    const [kind, fits] = KINDS[name as keyof Options];
    if (value !== undefined && !fits(value)) {
      throw new TypeError(`fusejail: the option ${name} must be ${kind}, not ${inspect(value)}`);
    }
  }
  const { project, generator, read = [], write = [], deny = [], unprotect = [] } = options;
  const { auditOnly = false, interactive = options.prompt !== undefined } = options;
  return { project, generator, read, write, deny, unprotect, auditOnly, interactive };
}

export function checked(access: Access): [path: string, operation: string] {
  if (!isText(access?.path) || !isText(access.operation)) {
    throw new TypeError(
      `fusejail: expected { path, operation } with two strings, not ${inspect(access)}`,
    );
  }
  return [access.path, access.operation];
}

/** `prompt`, for the addon. If it fails, the answer is no, and a warning says why. */
export function guarded(
  prompt: NonNullable<Options['prompt']>,
): (question: Question) => Promise<Answer> {
  return async (question) => {
    try {
      const answer = await prompt(question);
      if (ANSWERS.includes(answer)) return answer;
      throw new TypeError(`it gave ${inspect(answer)}, not one of ${ANSWERS.join(', ')}`);
    } catch (error) {
      process.emitWarning(`fusejail: the prompt failed, so the answer is no: ${String(error)}`);
      return 'no';
    }
  };
}
