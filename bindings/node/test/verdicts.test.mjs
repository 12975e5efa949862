// The table of cases that the mount and the Rust API are held to as well.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { AccessControl, FileAccessDeniedError } from 'fusejail';

import { repository, World } from './support/world.mjs';

const table = JSON.parse(readFileSync(join(repository, 'tests/verdicts.json'), 'utf8'));

async function verdict(judge) {
  try {
    return { result: 'allowed', rule: (await judge()).rule };
  } catch (error) {
    assert.ok(error instanceof FileAccessDeniedError, error);
    return { result: 'denied', rule: error.rule };
  }
}

test('the shared table of verdicts', async (t) => {
  assert.equal(table.version, 1);
  assert.ok(table.cases.length > 0);
  const world = new World(t).enter();
  for (const [path, content] of Object.entries(table.files)) {
    world.write({ [path]: content.replaceAll('{token}', table.token.join('')) });
  }
  for (const [path, target] of Object.entries(table.links)) world.link(path, target);
  const permissions = table.permissions.replaceAll('{home}', world.home);
  world.write({ '~/.config/fusejail/permissions.toml': permissions + table.admissions });

  const policy = new AccessControl({ project: table.project, ...table.session });
  for (const { operation, path, result, rule } of table.cases) {
    await t.test(`${operation} ${path}`, async () => {
      const access = { path: world.at(path), operation };
      assert.deepEqual(await verdict(() => policy.assert(access)), { result, rule });
      assert.deepEqual(await verdict(() => policy.check(access)), { result, rule });
      assert.equal(policy.permits(access), result === 'allowed');
    });
  }
  for (const { generator, rule } of table.generators) {
    const refusal = await policy.admit(generator).catch((error) => error.rule ?? error);
    assert.equal(refusal ?? null, rule, generator);
  }
  for (const { option, path, says } of table.refused) {
    const options = { project: table.project, [option]: option === 'project' ? path : [path] };
    assert.throws(() => new AccessControl(options), new RegExp(says));
  }
  policy.close();
});
