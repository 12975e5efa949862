// The reads that an editor makes of a template by itself, and not through the store.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

import type { StoreGate } from './store.js';
import type { CopyOptions } from './types.js';

/** `options`, with each callback that reads the disk preceded by a verdict. */
export function guardTemplates(gate: StoreGate, options: CopyOptions = {}): CopyOptions {
  const { fileTransform, process, processFile } = options;
  const guarded = { ...options };

  // To tell text from binary, the editor reads the disk even for a template that is in memory.
  const beforeSniffing = (name: string) => {
    const path = resolve(name);
    if (!gate.loaded.has(path) && existsSync(path)) gate.actor.assert({ path, operation: 'read' });
  };
  if (fileTransform && 'transformData' in options) {
    guarded.fileTransform = (file) => {
      beforeSniffing(file.sourcePath);
      return fileTransform(file);
    };
  }

  // These two are from before mem-fs-editor 12.
  if (process) {
    guarded.process = (contents, name, ...rest) => {
      beforeSniffing(name);
      return process(contents, name, ...rest);
    };
  }
  if (processFile) {
    guarded.processFile = function (path) {
      if (!gate.actor.assert({ path, operation: 'read' }).filtered)
        return processFile.call(this, path);
      throw new Error(
        `fusejail: ${JSON.stringify(path)} holds credentials, which this generator would copy; ` +
          'move them to the same file in your home folder, or use `fusejail run`',
      );
    };
  }
  return guarded;
}
