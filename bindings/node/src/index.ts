export { AccessControl } from './access-control.js';
export { FileAccessDeniedError } from './errors.js';
export type * from './types.js';
