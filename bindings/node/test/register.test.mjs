import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { succeeded, tool, World } from './support/world.mjs';
import { hosts, yo, YeomanWorld } from './support/yeoman.mjs';

const NODE_OPTIONS = '--import fusejail/register';

describe('fusejail/register', { concurrency: 2 }, () => {
  for (const node of ['node/bin/node', 'node-20/bin/node']) {
    test(`gates yo through NODE_OPTIONS, and leaves npm working, with ${node}`, async (t) => {
      const world = new YeomanWorld(t, hosts.yo);
      world.generator(
        'x',
        `writing() {
        this.spawnSync('npm', ['config', 'get', 'tag'], { cwd: '/', stdio: 'inherit' });
        this.fs.write('inside', 'x');
        this.fs.write(home + '/code/outside/new', 'x');
      }`,
      );
      const before = world.snapshot();
      const { status, output } = await world.run([tool(node), yo, 'x'], {
        env: { NODE_OPTIONS },
        ordinary: true,
      });
      assert.match(output, /^latest$[^]*generator-x@1 may not write ~\/code\/outside\/new/m);
      assert.deepEqual([status, world.snapshot()], [1, before]);
      assert.equal(Object.keys(world.snapshot('~/.local/state/fusejail/runs')).length, 1);
    });
  }

  test('leaves a program without Yeoman alone', async (t) => {
    const world = new World(t).install();
    world.write({
      'child.js': 'console.log(Object.keys(require.cache).some((path) => path.endsWith(".node")))',
      'main.js': `require('node:child_process').fork(__dirname + '/child.js', { cwd: '/' })`,
    });
    const { output } = succeeded(await world.run(['node', ...NODE_OPTIONS.split(' '), 'main.js']));
    assert.deepEqual([output, world.has('~/.local')], ['false\n', false]);
  });

  test('stops at a Yeoman that it cannot gate, even if the host catches errors', async (t) => {
    const world = new World(t).install();
    const script = `
      class Environment extends require('node:events') {
        registerStub() {}
        instantiate() {}
        getVersion() { return '3.19.3'; }
      }
      try { new Environment(); } catch {}
      console.log('ungated');`;
    const { status, output } = await world.run(['node', '-e', script], { env: { NODE_OPTIONS } });
    assert.match(
      output,
      /^fusejail: yeoman-environment 3.19.3 cannot be gated.*`fusejail run` instead\n$/,
    );
    assert.equal(status, 125);
  });

  for (const [what, cwd, files, message] of [
    ['in the home folder', '~', {}, /~ is too wide to be the project/],
    [
      'with broken permissions',
      '.',
      { '~/.config/fusejail/permissions.toml': '[' },
      /permissions.toml/,
    ],
  ]) {
    test(`stops ${what}`, async (t) => {
      const world = new YeomanWorld(t, hosts.yo, files);
      world.generator('x', 'writing() {}');
      const { status, output } = await world.yo(['x'], { cwd });
      assert.match(output, message);
      assert.doesNotMatch(output, /imported/);
      assert.equal(status, 125);
    });
  }
});
