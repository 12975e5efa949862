// `gate()` in the host's own process.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { AccessControl, FileAccessDeniedError } from 'fusejail';
import { gate } from 'fusejail/yeoman';
import { createEnv } from 'yeoman-environment';
import Generator from 'yeoman-generator';

import { World } from './support/world.mjs';

function setUp(t) {
  let policy;
  t.after(() => policy.close());
  const world = new World(t).enter();
  policy = new AccessControl({ project: world.project });
  class Copier extends Generator {
    writing() {
      this.fs.copy(world.at('~/code/outside/s*'), this.destinationPath(this.options.to));
    }
  }
  const copy = (env, to) => {
    env.register(Copier, { namespace: 'copier:app' });
    return env.run('copier:app', { to });
  };
  return { world, policy, copy, make: (options) => createEnv({ cwd: world.project, ...options }) };
}

test('several environments share one policy, and one without a gate is as before', async (t) => {
  const { world, policy, copy, make } = setUp(t);
  await assert.rejects(copy(gate(make(), policy), 'denied'), FileAccessDeniedError);
  await copy(make(), 'ungated');
  policy.grantSession({ path: world.at('~/code/outside'), operation: 'read' });
  const first = gate(make(), policy);
  await copy(first, 'first');
  await copy(gate(make({ sharedFs: first.sharedFs }), policy), 'second');
  assert.deepEqual(Object.keys(world.snapshot('.')), ['first', 'second', 'ungated']);
  assert.throws(() => gate(first, AccessControl.permissive()), /another AccessControl/);
});

test('what cannot be gated is refused', async (t) => {
  const { policy, make } = setUp(t);
  const later = Object.assign(make(), { getVersion: () => '9.0.0' });
  assert.throws(() => gate(later, policy), /yeoman-environment 9.0.0 cannot be gated: only 6 to 8/);
  const changed = Object.assign(make(), { repository: {} });
  assert.throws(() => gate(changed, policy), /has no repository.install/);

  const env = gate(make(), policy);
  env.register(
    function Old() {
      assert.fail('it was constructed');
    },
    { namespace: 'old:app' },
  );
  await assert.rejects(env.run('old:app'), /not built on yeoman-generator/);
});
