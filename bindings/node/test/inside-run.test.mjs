// Inside `fusejail run`, on a real mount, where the supervisor decides and keeps the log.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { fusejail, succeeded, top, World } from './support/world.mjs';
import { hosts, YeomanWorld } from './support/yeoman.mjs';

const runsOf = (world) => Object.keys(world.snapshot('~/.local/state/fusejail/runs'));

test('an approved request opens the path in the mount, and there is one log', async (t) => {
  const world = new World(t, {
    'main.mjs': `
      import { readFileSync } from 'node:fs';
      import { AccessControl } from 'fusejail';
      const policy = new AccessControl({ project: '.', prompt: () => 'once' }).forPackage('demo@2.1.0');
      const folder = { path: '../outside', operation: 'read' };
      const ruleOf = (work) => { try { work(); } catch (error) { return error.rule; } };
      console.log('assert:', ruleOf(() => policy.assert({ ...folder, path: '../outside/secret' })));
      console.log('grant:', ruleOf(() => policy.grantSession(folder)));
      await policy.request(folder);
      console.log('read:', readFileSync('../outside/secret', 'utf8'));`,
  }).install('node_modules');
  const words = [fusejail, 'run', '--', 'node', 'main.mjs'];

  const unasked = await world.run(words);
  assert.match(unasked.output, /assert: outside\ngrant: outside\n[^]*FileAccessDeniedError/);
  assert.equal(unasked.status, 1);

  const { output } = succeeded(await world.runOnTerminal(words, [['never', 'y']]));
  assert.match(output, /assert: outside\s+grant: outside[^]*read: outside/);
  assert.equal(runsOf(world).length, 2);
  const log = world.log().filter(({ path }) => path === world.at('~/code/outside/secret'));
  assert.ok(log.some((record) => record.result === 'denied' && record.package === 'demo@2.1.0'));
  assert.ok(log.some((record) => record.result === 'allowed' && record.op === 'read'));
  assert.match(world.fusejail('verify'), /intact/);
});

test('a gated generator runs, and a denial still commits nothing', async (t) => {
  const world = new YeomanWorld(t, hosts.environment);
  world.generator(
    'x',
    `writing() {
    this.renderTemplate('hello.txt', 'hello.txt', { name: 'you' });
    if (this.args[0]) this.fs.write(this.args[0], 'x');
  }`,
  );
  const reads = ['--read', top, '--read', world.at('~/tools')];
  const run = (...args) =>
    world.run([fusejail, 'run', ...reads, '--', ...world.host.words(['x', ...args])]);

  const before = world.snapshot();
  const denied = await run('../outside/new');
  assert.match(denied.output, /generator-x@1 may not write ~\/code\/outside\/new/);
  assert.deepEqual([denied.status, world.snapshot()], [1, before]);
  succeeded(await run());
  assert.equal(world.read('hello.txt'), 'hello you\n');
  assert.equal(runsOf(world).length, 2);
});
