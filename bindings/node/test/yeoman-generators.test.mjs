// Which generators may run, in the real yo and the real yeoman-environment.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, test } from 'node:test';

import { succeeded } from './support/world.mjs';
import { hosts, yo, YeomanWorld } from './support/yeoman.mjs';

const NOT_ADMITTED = /generator-y(@1)? may not run.*`fusejail generators allow generator-y/;

/** Runs generator-code, gated and not. It asks a registry for a version, and goes on without it. */
async function compareGeneratorCode(t, host) {
  const proxy = createServer((socket) => socket.resume().end('HTTP/1.1 503 Closed\r\n\r\n'));
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.after(() => proxy.close());
  const env = {
    HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}`,
    OPTIONS: '{"skipInstall":true}',
  };
  const words =
    'code . -t ts -q -n demo --extensionId demo --extensionDescription d --pkgManager npm --bundler esbuild --gitInit --skipOpen --skip-install'.split(
      ' ',
    );

  const [gated, plain] = [new YeomanWorld(t, host), new YeomanWorld(t, host)];
  succeeded(await gated.yo(words, { env }));
  succeeded(await plain.run(['node', yo, ...words], { env, ordinary: true }));
  assert.ok(gated.has('src/extension.ts') && gated.has('.git/HEAD'));
  assert.deepEqual(gated.snapshot(), plain.snapshot());
  const log = gated.log();
  assert.deepEqual(
    log.filter(({ result }) => result === 'denied'),
    [],
  );
  assert.equal(
    log.find(({ path }) => path === gated.at('src/extension.ts')).package,
    'generator-code@1.12.0',
  );
  assert.match(gated.fusejail('verify'), /intact/);
}

/** A world in which generator-x does `action` with the path of generator-y in `y`. */
function composing(
  t,
  host,
  action,
  members = `writing() { this.renderTemplate('hello.txt', 'y.txt', { name: 'y' }); }`,
  manifest,
) {
  const world = new YeomanWorld(t, host);
  const y = JSON.stringify(world.generator('y', members, manifest));
  world.generator(
    'x',
    `async initializing() { const y = ${y}; this.fs.write('x.txt', 'x'); ${action}; }`,
  );
  return world;
}

describe('generator-code', { concurrency: 2 }, () => {
  for (const host of [hosts.yo, hosts.yoOnNode20, hosts.environment]) {
    test(`runs unchanged in ${host.name}`, (t) => compareGeneratorCode(t, host));
  }
});

for (const host of [hosts.yo, hosts.environment, hosts.generator5]) {
  describe(host.name, { concurrency: 2 }, () => {
    for (const [way, action] of Object.entries({
      'by its namespace': `await this.composeWith('y:app')`,
      'by its path': 'await this.composeWith(y)',
      'through its record': `await this.env.getGeneratorMeta('y:app').importModule()`,
    })) {
      test(`never executes a generator that is refused ${way}`, async (t) => {
        const world = composing(t, host, action);
        const { output } = await world.denies('x', NOT_ADMITTED);
        assert.deepEqual(output.match(/imported ./g), ['imported x']);
        world.fusejail('generators', 'allow', 'generator-y@1');
        assert.match(succeeded(await world.yo(['x'])).output, /imported y/);
      });
    }

    test("never installs a generator that only the project's settings name", async (t) => {
      const world = composing(
        t,
        host,
        `
        this.env.repository.reify = this.env.repository.isInstalled = () => console.log('installing');
        await this.env.installLocalGenerators({ [this.config.get('blueprint')]: '1.0.0' }, true)`,
      );
      world.write({ '.yo-rc.json': '{ "generator-x": { "blueprint": "generator-y" } }' });
      assert.doesNotMatch((await world.denies('x', NOT_ADMITTED)).output, /installing/);
    });

    test("never installs one through the environment's repository either", async (t) => {
      const action = `
        this.env.repository.reify = () => console.log('installing');
        await this.env.repository.install(['generator-y@1.0.0'])`;
      const ended = await composing(t, host, action).denies('x', NOT_ADMITTED);
      assert.doesNotMatch(ended.output, /installing/);
    });

    test('never executes a blocked generator, though the user names it', async (t) => {
      const world = composing(t, host, '');
      world.fusejail('generators', 'block', 'generator-x');
      assert.doesNotMatch(
        (await world.denies('x', /generator-x@1 may not run: it is blocked/)).output,
        /imported/,
      );
    });

    test('asks about a composed generator and what it declares, and attributes each access', async (t) => {
      const members = `async writing() {
        await new Promise(setImmediate);
        this.fs.write('y.txt', this.fs.read(home + '/code/outside/secret') + this.readTemplate('hello.txt'));
      }`;
      const fusejail = { access: [{ path: '../outside', reason: 'its presets' }] };
      const world = composing(t, host, 'await this.composeWith(y)', members, { fusejail });
      const yes = ['all the rest', 'y'];
      const ended = await world.yoOnTerminal(['x'], [yes, yes]);
      if (host === hosts.generator5) {
        assert.match(ended.output, /cannot wait for your answer; admit its package beforehand/);
        assert.doesNotMatch(ended.output, /imported y/);
        return;
      }
      const { output } = succeeded(ended);
      assert.match(output, /Let generator-y@1 run\?[^]*outside: its presets[^]*imported y/);
      assert.equal(world.read('y.txt'), 'outside\nhello <%= name %>\n');
      const log = world.log();
      const by = (name) => log.find(({ path }) => path === world.at(name)).package;
      assert.deepEqual(['x.txt', 'y.txt', '~/code/outside/secret'].map(by), [
        'generator-x@1.2.3',
        'generator-y@1.2.3',
        'generator-y@1.2.3',
      ]);
    });
  });
}
