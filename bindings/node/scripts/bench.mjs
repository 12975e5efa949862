// How much slower the gate makes a generator that writes 5,000 files. `npm run bench [ROUNDS]`
//
// Each round runs the generator with and without `--import fusejail/register`, in alternating order.
// The figures are ratios of medians. "Generating" leaves out the start of Node and Yeoman.

import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

import { succeeded, tool, top } from '../test/support/world.mjs';
import { hosts, yo, YeomanWorld } from '../test/support/yeoman.mjs';

const FILES = 5000;
const rounds = Number(process.argv[2] ?? 21);

const GENERATOR = `
  writing() {
    const start = performance.now();
    process.on('exit', () => {
      const { user, system } = process.cpuUsage();
      const times = { cpu: (user + system) / 1000, generating: performance.now() - start };
      console.error('times', JSON.stringify(times));
    });
    for (let n = 0; n < ${FILES}; n++) {
      this.fs.write(this.destinationPath('src', 'folder' + (n % 50), n + '.txt'), 'x'.repeat(2048));
    }
  }`;
const environment = pathToFileURL(join(top, 'node_modules/yeoman-environment/dist/index.js'));
const HOST = `
  import { createEnv } from '${environment}';
  const env = createEnv();
  await env.lookup({ npmPaths: process.env.NODE_PATH.split(':') });
  await env.run(process.argv[2]);`;

async function measure(world, words) {
  rmSync(world.project, { recursive: true });
  mkdirSync(world.project);
  const start = performance.now();
  const { output } = succeeded(await world.run(words, { ordinary: world.host.ordinary }));
  const wall = performance.now() - start;
  assert.equal(
    readdirSync(world.project, { recursive: true }).filter((name) => name.endsWith('.txt')).length,
    FILES,
  );
  return { wall, ...JSON.parse(/^times (.*)/m.exec(output)[1]) };
}

function median(runs, key) {
  return runs.map((run) => run[key]).toSorted((a, b) => a - b)[runs.length >> 1];
}

async function compare(world, node, program) {
  const runs = { plain: [], gated: [] };
  const flags = { plain: [], gated: ['--import', 'fusejail/register'] };
  for (let round = 0; round < rounds; round++) {
    for (const kind of round % 2 ? ['plain', 'gated'] : ['gated', 'plain']) {
      runs[kind].push(await measure(world, [tool(node), ...flags[kind], program, 'x']));
    }
  }
  assert.equal(readdirSync(world.at('~/.local/state/fusejail/runs')).length, rounds);
  const cells = ['wall', 'cpu', 'generating'].map((key) => {
    const [plain, gated] = [median(runs.plain, key), median(runs.gated, key)];
    return `${(gated / plain).toFixed(3)} (${gated.toFixed(0)} / ${plain.toFixed(0)} ms)`;
  });
  console.log(`| ${world.host.name} | ${cells.join(' | ')} |`);
}

console.log('| Host | Wall time | CPU time | Generating |\n|---|---|---|---|');
for (const [host, node, program] of [
  [hosts.yo, 'node/bin/node', yo],
  [hosts.environment, 'node/bin/node', '~/host.mjs'],
  [hosts.yoOnNode20, 'node-20/bin/node', yo],
]) {
  const world = new YeomanWorld({ after: (remove) => process.on('exit', remove) }, host, {
    '~/host.mjs': HOST,
  });
  world.generator('x', GENERATOR);
  await compare(world, node, world.at(program));
}
