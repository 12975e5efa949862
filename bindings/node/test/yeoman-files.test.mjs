// What a generator may do to files, in the real yo and the real yeoman-environment.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { succeeded } from './support/world.mjs';
import { hosts, YeomanWorld } from './support/yeoman.mjs';

const OUTSIDE =
  /generator-x@1 may not (read|write) ~\/code\/outside.*rule outside.*`fusejail grant /;

/** For each, what a generator does after it has written a file in the project, and the message. */
const DENIED = {
  'an absolute write': [`this.fs.write(home + '/code/outside/new', 'x')`],
  'a read through a link': [`this.fs.read(this.destinationPath('link/secret'))`],
  'a write through a link': [`this.fs.write(this.destinationPath('link/secret'), 'x')`],
  'an existence check': [`this.fs.exists(home + '/code/outside/missing')`],
  'an outside glob that matches nothing': [
    `this.fs.copy(home + '/code/outside/*.none', 'copy', { ignoreNoMatch: true })`,
  ],
  'a glob that leaves through a link': [
    `await this.fs.copyAsync(this.destinationPath('**/*.none'), 'copy', { ignoreNoMatch: true })`,
  ],
  'a recursive delete over a .env': [
    `this.fs.delete(this.destinationPath('server'))`,
    /generator-x@1 may not delete ~\/code\/app\/server\/config\/\.env.*secret-name/,
  ],
  'the binary check of a template in memory': [
    `
    this.fs.write(home + '/code/outside/secret', 'x');
    this.fs.copyTpl(home + '/code/outside/secret', 'copy', {})`,
    /may not read ~\/code\/outside\/secret/,
  ],
  'a glob of templates that finds a secret': [
    `await this.fs.copyTplAsync(this.destinationPath('server/config/.e*'), 'copy', {})`,
    /may not read ~\/code\/app\/server\/config\/\.env/,
  ],
  'a transform that moves a file out': [
    `this.queueTransformStream(each((file) => { file.path = home + '/code/outside/' + file.basename; }))`,
  ],
  'a commit of its own, whose transform moves the last file out': [
    `
    for (let n = 0; n < 99; n++) this.fs.write('file' + n, 'x');
    const move = each((file) => { if (file.basename === 'file98') file.path = home + '/code/outside/new'; });
    await this.fs.commit(this.yoGeneratorVersion.startsWith('5') ? [move] : move)`,
  ],
  'a destination root outside': [`this.destinationRoot(home + '/code/outside/made')`],
  'a source root outside': [`this.sourceRoot(home + '/code/outside')`],
  'a working folder outside': [`this.env.cwd = home + '/code/outside'`],
};

for (const host of [hosts.yo, hosts.environment, hosts.generator5]) {
  describe(host.name, { concurrency: 2 }, () => {
    for (const [name, [action, message = OUTSIDE]] of Object.entries(DENIED)) {
      test(`denies ${name}, and commits nothing`, async (t) => {
        const world = new YeomanWorld(t, host, {
          'server/main.js': '',
          'server/config/.env': 'A=1\n',
        });
        world.link('link', '../outside');
        world.generator('x', `async writing() { this.fs.write('first.txt', 'x'); ${action}; }`);
        // What version 5 moves in a transform is refused in nobody's name.
        const isNameless = host === hosts.generator5 && name.startsWith('a transform');
        await world.denies('x', isNameless ? /cannot write ~\/code\/outside/ : message);
        const denied = world.log().filter(({ result }) => result === 'denied');
        assert.deepEqual(
          [...new Set(denied.map((record) => record.package))],
          [isNameless ? undefined : 'generator-x@1.2.3'],
        );
      });
    }

    test('allows the same in the project, in the package, in a grant and in memory', async (t) => {
      const world = new YeomanWorld(t, host, {
        'build/out/main.js': '',
        'notes/a.txt': 'a',
        '~/code/shared/b.txt': 'b',
      });
      world.link('link', 'notes');
      world.fusejail('grant', '--for', 'generator-x@1', world.at('~/code/shared'));
      // The editor of version 5 looks at a file before it writes it, even in memory.
      if (host === hosts.generator5) world.fusejail('grant', world.at('~/code/outside'));
      world.generator(
        'x',
        `
        async writing() {
          this.fs.copyTpl(this.templatePath('*.txt'), this.destinationPath(), { name: 'you' });
          this.fs.copy([this.destinationPath('notes/*'), home + '/code/shared/*'], 'both');
          await this.fs.copyAsync(this.destinationPath('link/**'), 'copy');
          this.fs.delete(this.destinationPath('build'));
          this.fs.write(home + '/code/outside/draft', 'draft');
          this.fs.write('final', this.fs.read(home + '/code/outside/draft'));
          this.fs.delete(home + '/code/outside/draft');
          this.fs.write(home + '/code/outside/stray', 'stray');
          this.queueTransformStream(each((file) => { if (file.basename === 'stray') file.path = this.destinationPath('stray'); }));
          this.fs.write('.env', 'A=1');
        }
        end() { this.fs.append('.env', 'B=2'); }`,
      );
      succeeded(await world.yo(['x']));
      const made = [
        'hello.txt',
        'both/app/notes/a.txt',
        'both/shared/b.txt',
        'copy/a.txt',
        'final',
        'stray',
        '.env',
      ];
      assert.deepEqual(
        made.map((path) => world.read(path)),
        ['hello you\n', 'a', 'b', 'a', 'draft', 'stray', 'A=1\nB=2'],
      );
      assert.equal(world.has('build/out/main.js'), false);
      assert.deepEqual(Object.keys(world.snapshot('~/code/outside')), ['secret']);
      assert.deepEqual(
        world.log().filter(({ result }) => result === 'denied'),
        [],
      );
    });

    test('gates a constructor', async (t) => {
      const world = new YeomanWorld(t, host);
      world.generator(
        'x',
        `constructor(...args) { super(...args); this.fs.copy(home + '/code/outside/*.none', 'copy', { ignoreNoMatch: true }); } writing() {}`,
      );
      await world.denies('x', OUTSIDE);
    });

    test('serves .npmrc without its token, and keeps the token in the file', async (t) => {
      const token = `//registry.example/:_authToken=${['npm', 'x7Kq'.repeat(9)].join('_')}\n`;
      const world = new YeomanWorld(t, host, { '.npmrc': token });
      world.generator(
        'x',
        `writing() { this.fs.write('seen', this.fs.read('.npmrc')); this.fs.append('.npmrc', 'fund=false'); }`,
      );
      succeeded(await world.yo(['x']));
      assert.doesNotMatch(world.read('seen'), /x7Kq/);
      assert.ok(world.read('.npmrc').includes(token), world.read('.npmrc'));
      assert.match(world.read('.npmrc'), /^fund=false$/m);
    });

    test('keeps ~/.yo-rc-global.json in memory until it is granted', async (t) => {
      const saved = '{ "generator-x:1.2.3": { "seen": "saved" } }';
      const world = new YeomanWorld(t, host, { '~/.yo-rc-global.json': saved });
      world.generator(
        'x',
        `writing() {
        this.fs.write('before', String(this._globalConfig.get('seen')));
        this._globalConfig.set('seen', 'new');
        this.fs.write('after', this._globalConfig.get('seen'));
      }`,
      );
      succeeded(await world.yo(['x']));
      assert.deepEqual(
        ['before', 'after', '~/.yo-rc-global.json'].map((path) => world.read(path)),
        ['undefined', 'new', saved],
      );
      world.fusejail('grant', '--write', world.at('~/.yo-rc-global.json'));
      succeeded(await world.yo(['x']));
      assert.equal(world.read('before'), 'saved');
      assert.match(world.read('~/.yo-rc-global.json'), /"new"/);
    });

    test('asks at the commit, and for requestAccess', async (t) => {
      const world = new YeomanWorld(t, host, { '~/code/shared/old': '' });
      if (host === hosts.generator5) world.fusejail('grant', world.at('~/code/shared'));
      world.generator(
        'x',
        `async writing() {
        await this.requestAccess({ path: home + '/code/outside', operation: 'read' });
        this.fs.write(home + '/code/shared/new', this.fs.read(home + '/code/outside/secret'));
      }`,
      );
      const { output } = succeeded(
        await world.yoOnTerminal(
          ['x'],
          [
            ['all the rest', 'y'],
            ['all the rest', 'y'],
          ],
        ),
      );
      assert.match(
        output,
        /Let generator-x@1 read \S+outside\?[^]*Let generator-x@1 read and change \S+shared\?/,
      );
      assert.equal(world.read('~/code/shared/new'), 'outside\n');
    });

    test('only logs in audit-only mode', async (t) => {
      const world = new YeomanWorld(t, host);
      world.generator(
        'x',
        `writing() { this.fs.copy(home + '/code/outside/s*', home + '/code/copy'); }`,
      );
      succeeded(await world.yo(['x'], { env: { FUSEJAIL_AUDIT: '1' } }));
      assert.equal(world.read('~/code/copy/secret'), 'outside\n');
      const paths = world
        .log()
        .flatMap(({ result, path }) => (result === 'would-deny' ? [path] : []));
      for (const path of ['~/code/outside/secret', '~/code/copy/secret'])
        assert.ok(paths.includes(world.at(path)), path);
    });
  });
}

test('denies an outside file before the conflicter compares it', async (t) => {
  const world = new YeomanWorld(t, hosts.environment);
  world.generator('x', `writing() { this.fs.write(home + '/code/outside/secret', 'x'); }`);
  const { output, status } = await world.yo(['x'], { env: { OPTIONS: '{ "force": false }' } });
  assert.match(output, OUTSIDE);
  assert.doesNotMatch(output, /conflict|Overwrite/);
  assert.deepEqual([status, world.read('~/code/outside/secret')], [1, 'outside\n']);
});
