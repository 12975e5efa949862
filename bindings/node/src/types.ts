/// <reference lib="esnext.disposable" preserve="true" />

/** What is about to be done to a path. `read` is also listing a folder; `write` is also creating. */
export type Operation = 'read' | 'write' | 'delete' | 'delete-recursive';

/** One operation on one path. A relative path starts at the working folder. */
export interface Access {
  path: string;
  operation: Operation;
}

/** Leave to go ahead. */
export interface Allowed {
  /** The path that was judged: absolute, with its links resolved. */
  path: string;
  /** The rule that decided, as the audit log names it, such as `project`. */
  rule: string;
  /**
   * Whether the file holds credentials that a generator must neither see nor lose, as a project's
   * `.npmrc` may. If so, use `readFile` and `writeFile` for it.
   */
  filtered: boolean;
}

/** A folder with all below it, or one file. `write` includes reading and deleting. */
export interface Scope {
  path: string;
  operation: 'read' | 'write';
}

/** A grant in the user's permissions file. */
export interface SavedGrant extends Scope {
  /** The generator that it is for. Absent if it serves every one. */
  generator?: string;
}

/** A grant that lasts until it is disposed of. */
export interface SessionGrant extends Disposable {
  /** Ends the grant, as leaving the scope of a `using` declaration does. */
  revoke(): void;
}

/** Whether an answer lasts only for this execution, or may be saved for the generator. */
export type Remember = 'session' | 'saved';

export interface Question {
  /** About one path, about all that a `package.json` declares, or whether a generator may run. */
  kind: 'access' | 'declared' | 'admission';
  /** The whole question in words, safe to print on a terminal. */
  message: string;
  /** `NAME@VERSION`, if it is known. */
  generator?: string;
  /** For `access`, the path that the generator reached for. */
  wanted?: string;
  /** What a yes grants, with the reasons that the package gives. */
  scopes: (Scope & { reason?: string })[];
  /** Whether to offer `always` and `never`. If not, they count as `once` and `no`. */
  canSave: boolean;
}

/** `once` and `no` last for this execution; `no-to-all` also ends all asking. */
export type Answer = 'once' | 'always' | 'no' | 'never' | 'no-to-all';

export interface Options {
  /** The folder that generators may read and change. It need not exist yet. */
  project?: string | undefined;
  /** Whether the user may be asked. The default is `true` if there is a `prompt`, else `false`. */
  interactive?: boolean | undefined;
  /**
   * Puts questions to the user, one at a time. Without it they are put on the terminal, unless
   * there is none or `CI` is set. It must not wait for a call that may ask.
   */
  prompt?: ((question: Question) => Answer | Promise<Answer>) | undefined;
  /** `NAME@VERSION` of the generator. Its saved rules count, and answers are saved for it. */
  generator?: string | undefined;
  /** Folders and files that may be read in this execution. */
  read?: string[] | undefined;
  /** Folders and files that may be read and changed in this execution. */
  write?: string[] | undefined;
  /** Folders and files that are denied in this execution, whatever is granted. */
  deny?: string[] | undefined;
  /** Secret files, and files that run later, whose protection is lifted. It grants nothing. */
  unprotect?: string[] | undefined;
  /** Logs what would be denied, and allows it. */
  auditOnly?: boolean | undefined;
}
