import type { Operation } from './types.js';

interface Denial {
  rule: string;
  path?: string | null;
  operation?: Operation | null;
  generator?: string | null;
}

// It has no `code`: yo passes that to `process.exit`, which throws on a word.
/** The policy refused an access or a generator. The message says why, and what would allow it. */
export class FileAccessDeniedError extends Error {
  override readonly name = 'FileAccessDeniedError';
  /** The rule, as the audit log names it: `outside`, `secret-name` or `not-admitted`, say. */
  readonly rule: string;
  /** The resolved path. For a recursive delete, it may be something inside the folder. */
  readonly path: string | undefined;
  readonly operation: Operation | undefined;
  /** `NAME@VERSION`, if it is known. */
  readonly generator: string | undefined;

  constructor(message: string, denial: Denial) {
    super(message);
    this.rule = denial.rule;
    this.path = denial.path ?? undefined;
    this.operation = denial.operation ?? undefined;
    this.generator = denial.generator ?? undefined;
  }
}

/** @internal */
export function cannotGate(what: string, why: string): Error {
  return new Error(
    `fusejail: ${what} cannot be gated: ${why}; use another version, or \`fusejail run\` instead`,
  );
}

/** @internal The public form of what the addon threw. */
export function translated(error: unknown): unknown {
  const { code, message } = error as { code?: string; message: string };
  if (code === undefined) return error;
  if (code !== 'GenericFailure') return new TypeError(`fusejail: ${message}`);
  if (!message.startsWith('{')) return new Error(`fusejail: ${message}`);
  const fields = JSON.parse(message) as Denial & { denied: boolean; message: string };
  const text = `fusejail: ${fields.message}`;
  return fields.denied ? new FileAccessDeniedError(text, fields) : new Error(text);
}
