import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { test } from 'node:test';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

import { AccessControl, FileAccessDeniedError } from 'fusejail';

import { succeeded, World } from './support/world.mjs';

/** A policy whose prompt gives `answers` in turn, and the questions that it was asked. */
function setUp(t, answers = [], options = {}) {
  let policy;
  t.after(() => policy.close());
  const world = new World(t).enter();
  const asked = [];
  const prompt = async (question) => {
    asked.push(question);
    await readFile(world.at('~/code/outside/secret'));
    return answers.shift();
  };
  policy = new AccessControl({
    project: world.project,
    generator: 'demo@2.1.0',
    prompt,
    ...options,
  });
  const secret = { path: world.at('~/code/outside/secret'), operation: 'read' };
  return { world, policy, asked, secret, folder: { ...secret, path: world.at('~/code/outside') } };
}

test('a denial names the generator, the path, the rule and the grant, and assert never asks', (t) => {
  const { world, policy, asked, secret } = setUp(t, ['once']);
  const inside = policy.assert({ path: world.at('a/../new.txt'), operation: 'write' });
  assert.deepEqual(inside, { path: world.at('new.txt'), rule: 'project', filtered: false });
  assert.throws(() => policy.assert(secret), FileAccessDeniedError);
  assert.throws(() => policy.assert(secret), {
    ...secret,
    name: 'FileAccessDeniedError',
    rule: 'outside',
    generator: 'demo@2.1.0',
    message:
      /demo@2 may not read ~\/code\/outside\/secret.*`fusejail grant --for demo@2 ~\/code\/outside/,
  });
  assert.deepEqual(asked, []);
});

test('checks that run side by side share one question', async (t) => {
  const { policy, asked, secret, folder } = setUp(t, ['once']);
  const verdicts = await Promise.all(Array.from({ length: 16 }, () => policy.check(secret)));
  assert.ok(verdicts.every(({ rule }) => rule === 'session-grant'));
  assert.equal(asked.length, 1);
  const { message, ...fields } = asked[0];
  assert.match(message, /^Let demo@2 read /);
  assert.deepEqual(fields, {
    kind: 'access',
    generator: 'demo@2.1.0',
    wanted: secret.path,
    scopes: [folder],
    canSave: true,
  });
});

test('an answer is saved only if the request allows it, and can be revoked', async (t) => {
  const { policy, secret, folder } = setUp(t, ['always', 'always']);
  await policy.request(folder, 'saved');
  assert.deepEqual(policy.savedGrants(), [{ ...folder, generator: 'demo@2' }]);
  assert.equal(policy.revoke(folder.path), true);
  assert.equal(policy.permits(secret), false);
  await policy.request(folder);
  assert.deepEqual([policy.permits(secret), policy.savedGrants()], [true, []]);
});

test('a prompt that fails, or gives no answer, denies with a warning', async (t) => {
  const warn = t.mock.method(process, 'emitWarning', () => {});
  for (const prompt of [() => true, () => assert.fail('broken')]) {
    const { policy, secret } = setUp(t, [], { prompt });
    await assert.rejects(policy.check(secret), FileAccessDeniedError);
  }
  assert.match(warn.mock.calls[0].arguments[0], /it gave true, not one of once, always/);
  assert.match(warn.mock.calls[1].arguments[0], /broken/);
});

test('nothing is asked if interactive is false', async (t) => {
  const { policy, asked, secret } = setUp(t, ['once'], { interactive: false });
  await assert.rejects(policy.check(secret), { rule: 'outside' });
  await assert.rejects(policy.admit('other@1.0.0'), {
    rule: 'not-admitted',
    generator: 'other@1.0.0',
  });
  assert.deepEqual(asked, []);
});

test('a session grant ends when it is disposed of, not when it is collected', async (t) => {
  const { policy, secret, folder } = setUp(t);
  const grant = policy.grantSession(folder);
  assert.equal(policy.assert(secret).rule, 'session-grant');
  grant[Symbol.dispose]();
  assert.equal(policy.permits(secret), false);

  policy.grantSession(folder);
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  await new Promise(setImmediate);
  assert.equal(policy.permits(secret), true);
});

test('admitting a module opens its package, and asks about what it declares', async (t) => {
  const { world, policy, asked, secret, folder } = setUp(t, ['once', 'once']);
  const access = [{ path: '../outside', reason: 'presets' }];
  world.write({
    '~/node_modules/x/package.json': JSON.stringify({
      name: 'x',
      version: '3.0.0',
      fusejail: { access },
    }),
    '~/node_modules/x/dist/package.json': '{ "type": "module" }',
    '~/node_modules/x/dist/index.js': '',
    '~/node_modules/x/template': 'text',
  });
  const x = await policy.admitModule(world.at('~/node_modules/x/dist/index.js'));
  assert.deepEqual(
    asked.map(({ kind, generator, scopes }) => [kind, generator, scopes]),
    [
      ['admission', 'x@3.0.0', []],
      ['declared', 'x@3.0.0', [{ ...folder, reason: 'presets' }]],
    ],
  );
  assert.equal(x.readFile(world.at('~/node_modules/x/template')).toString(), 'text');
  assert.equal(x.permits(secret), true);
  assert.throws(() => x.writeFile(secret.path, ''), { rule: 'read-only', generator: 'x@3.0.0' });
});

test('bad input is refused with its cause', async (t) => {
  const { world, policy } = setUp(t);
  const path = world.at('file');
  assert.throws(() => new AccessControl({ denny: [] }), /no option 'denny'; there are: project/);
  assert.throws(() => new AccessControl({ deny: path }), /deny must be an array of paths/);
  assert.throws(() => new AccessControl({ read: [path] }), /does not exist/);
  assert.throws(() => policy.assert(path), /expected { path, operation }/);
  assert.throws(() => policy.assert({ path, operation: 'move' }), {
    name: 'TypeError',
    message: /delete-recursive/,
  });
  assert.throws(() => policy.assert({ path: `${path}\0`, operation: 'write' }), /fusejail: /);
  await assert.rejects(policy.request({ path, operation: 'read' }, true), TypeError);
  await assert.rejects(policy.admit('x@npm:y'), /a source, not a version/);
  policy.close();
  assert.throws(() => policy.assert({ path, operation: 'write' }), /closed/);
});

test('a permissive policy allows all, and keeps no log', (t) => {
  const world = new World(t).enter();
  const policy = AccessControl.permissive();
  assert.equal(
    policy.assert({ path: world.at('~/.ssh/id_rsa'), operation: 'write' }).rule,
    'permissive',
  );
  assert.deepEqual([policy.runId, world.has('~/.local')], [undefined, false]);
});

for (const [ending, status] of [
  ['', 0],
  ['process.exit(3)', 3],
  ['throw new Error()', 1],
]) {
  test(`the log is sealed when the process ends with status ${status}`, async (t) => {
    const world = new World(t).install();
    const script = `
      const { AccessControl } = require('fusejail');
      new AccessControl({ project: '.', prompt: () => 'no' }).assert({ path: 'a', operation: 'write' });
      ${ending}`;
    assert.equal((await world.run(['node', '-e', script])).status, status);
    assert.match(world.fusejail('verify'), /intact/);
    assert.ok(world.log().some(({ path }) => path === world.at('a')));
  });
}

const ASKS = `
  const { AccessControl } = require('fusejail');
  const policy = new AccessControl({ project: '.', interactive: true, generator: 'demo@2.1.0' });
  console.log('ready');
  setTimeout(() => policy.check({ path: '../outside/secret', operation: 'read' }).then(
    ({ rule }) => console.log('allowed by', rule),
    ({ rule }) => console.log('denied by', rule),
  ), 500);`;

for (const [key, verdict] of [
  ['y', 'allowed by session-grant'],
  ['a', 'allowed by saved-grant'],
  ['n', 'denied by outside'],
  ['d', 'denied by saved-deny'],
]) {
  test(`on a terminal, the key ${key} gives "${verdict}"`, async (t) => {
    const world = new World(t).install();
    const { output } = succeeded(
      await world.runOnTerminal(['node', '-e', ASKS], [['all the rest', key]]),
    );
    assert.match(output, /fusejail: Let demo@2 read .*outside/);
    assert.ok(output.includes(verdict), output);
  });
}

test('keys that were typed before the question are dropped', async (t) => {
  const world = new World(t).install();
  const keys = [
    ['ready', 'y\n'],
    ['all the rest', 'n'],
  ];
  assert.match((await world.runOnTerminal(['node', '-e', ASKS], keys)).output, /denied by outside/);
});

test('nothing is asked without a terminal, or with CI set', async (t) => {
  const world = new World(t).install();
  const inCi = await world.runOnTerminal(['node', '-e', ASKS], [], { env: { CI: 'true' } });
  for (const { output } of [inCi, await world.run(['node', '-e', ASKS])]) {
    assert.equal(output.replaceAll('\r', ''), 'ready\ndenied by outside\n');
  }
});
