type Method = (...args: never[]) => unknown;

/**
 * Replaces a method of `target`, if it has it. `replacement` gets the object that was called, the
 * original method bound to that object, and the arguments.
 */
export function wrap<T extends object, K extends keyof T>(
  target: T,
  name: K,
  replacement: NonNullable<T[K]> extends infer M extends Method
    ? (call: { self: T; original: M }, ...args: Parameters<M>) => ReturnType<M>
    : never,
): void {
  const method = target[name];
  if (typeof method !== 'function') return;
  function value(this: T, ...args: unknown[]): unknown {
    const call = { self: this, original: (method as Method).bind(this) };
    return (replacement as unknown as (...args: unknown[]) => unknown)(call, ...args);
  }
  Object.defineProperty(target, name, {
    value,
    writable: true,
    configurable: true,
    enumerable: Object.prototype.propertyIsEnumerable.call(target, name),
  });
}
