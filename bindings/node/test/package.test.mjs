// The tarball, installed where there is no Rust. It holds the addon that was last built.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { succeeded, tool, top, World } from './support/world.mjs';

const USE = `
  const policy = new AccessControl({ project: '.' });
  try {
    policy.assert({ path: 'new', operation: 'write' });
    policy.assert({ path: '../outside/secret', operation: 'read' });
  } catch (error) {
    console.log(typeof gate, error instanceof FileAccessDeniedError && error.rule);
  }`;
const IMPORTS = `
  import { AccessControl, FileAccessDeniedError } from 'fusejail';
  import { gate } from 'fusejail/yeoman';`;
const TYPED = `${IMPORTS}${USE}
  using grant = policy.grantSession({ path: '..', operation: 'read' });
  // @ts-expect-error
  policy.assert({ path: 'a', operation: 'move' });`;

test('the tarball serves ES modules, CommonJS and TypeScript', async (t) => {
  const world = new World(t, {
    'package.json': '{}',
    'use.mjs': IMPORTS + USE,
    'use.cjs': `
      const { AccessControl, FileAccessDeniedError } = require('fusejail');
      const { gate } = require('fusejail/yeoman');${USE}`,
    'typed.mts': TYPED,
    'typed.cts': TYPED,
  });
  const { stdout } = succeeded(await world.run(['npm', 'pack', '--ignore-scripts', top]));
  succeeded(await world.run(['npm', 'install', '--no-audit', `./${stdout.trim()}`]));

  for (const node of ['node/bin/node', 'node-20/bin/node']) {
    for (const file of ['use.mjs', 'use.cjs']) {
      assert.equal((await world.run([tool(node), file])).output, 'function outside\n');
    }
  }
  const types = ['--types', 'node', '--typeRoots', join(top, 'node_modules/@types')];
  const flags = ['--noEmit', '--strict', '--module', 'node16', '--target', 'es2022', ...types];
  succeeded(
    await world.run([join(top, 'node_modules/.bin/tsc'), ...flags, 'typed.mts', 'typed.cts']),
  );
});
