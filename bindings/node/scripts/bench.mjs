// How much slower the gate makes a generator that writes 5,000 files. `npm run bench [ROUNDS]`
//
// In each round, a run with `--import fusejail/register` takes turns with one without. The figures are
// geometric means of the rounds' ratios. "Generating" leaves out the start of Node and Yeoman.

import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

import { tool, top } from '../test/support/world.mjs';
import { hosts, yo, YeomanWorld } from '../test/support/yeoman.mjs';
import { Runner, takeTurns } from './turns.mjs';

const FILES = 5000;
const GATE = ['--import', 'fusejail/register'];
const STORAGE = ['--import', join(top, 'scripts/storage-only.cjs')];
const LOGS = '~/.local/state/fusejail/runs';
const MARK = 'the generator begins';
const rounds = Number(process.argv[2] ?? 21);

const GENERATOR = `
  writing() {
    console.error('${MARK}');
    process.on('exit', () => {
      const { user, system } = process.cpuUsage();
      console.error('cpu', user + system);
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

const removals = [];
process.on('exit', () => removals.forEach((remove) => remove()));

function makeWorld(host) {
  const untilExit = { after: (remove) => removals.push(remove) };
  const world = new YeomanWorld(untilExit, host, { '~/host.mjs': HOST });
  world.generator('x', GENERATOR);
  return world;
}

function prepare(world, words) {
  rmSync(world.project, { recursive: true });
  mkdirSync(world.project);
  const options = { ordinary: world.host.ordinary, detached: true };
  return new Runner(() => world.start(words, options), MARK);
}

/** Wall time, CPU time and the time spent generating. */
function timesOf(world, { elapsed, markedAt, output }) {
  const names = readdirSync(world.project, { recursive: true });
  assert.equal(names.filter((name) => name.endsWith('.txt')).length, FILES);
  return [elapsed, Number(/^cpu (\d+)/m.exec(output)[1]), elapsed - markedAt];
}

const sum = (values) => values.reduce((a, b) => a + b);
const show = (log) => Math.exp(log).toFixed(3);

/** The geometric mean, with an interval of 2.1 standard errors: 95% at about 20 rounds. */
function summary(ratios) {
  const logs = ratios.map(Math.log);
  const mean = sum(logs) / logs.length;
  const variance = sum(logs.map((log) => (log - mean) ** 2)) / (logs.length - 1);
  const margin = 2.1 * Math.sqrt(variance / logs.length);
  return `${show(mean)} (${show(mean - margin)} to ${show(mean + margin)})`;
}

async function compare(host, node, program, flags, name = host.name) {
  const worlds = [makeWorld(host), makeWorld(host)];
  const ratios = [[], [], []];
  for (let round = 0; round < rounds; round++) {
    // The two swap their folders, and who goes first.
    const flagged = round % 2;
    const runners = worlds.map((world, index) =>
      prepare(world, [tool(node), ...(index === flagged ? flags : []), world.at(program), 'x']),
    );
    await takeTurns(runners);
    const times = worlds.map((world, index) => timesOf(world, runners[index]));
    ratios.forEach((all, column) => all.push(times[flagged][column] / times[1 - flagged][column]));
  }
  const logs = worlds
    .filter((world) => world.has(LOGS))
    .flatMap((world) => readdirSync(world.at(LOGS)));
  assert.equal(logs.length, flags === GATE ? rounds : 0);
  console.log(`| ${name} | ${ratios.map(summary).join(' | ')} |`);
}

process.on('SIGINT', () => process.exit(130));
console.log('| Host | Wall time | CPU time | Generating |\n|---|---|---|---|');
await compare(hosts.yo, 'node/bin/node', yo, GATE);
await compare(hosts.environment, 'node/bin/node', '~/host.mjs', GATE);
await compare(hosts.yoOnNode20, 'node-20/bin/node', yo, GATE);
await compare(
  hosts.yoOnNode20,
  'node-20/bin/node',
  yo,
  STORAGE,
  'AsyncLocalStorage alone, Node 20',
);
await compare(hosts.yo, 'node/bin/node', yo, [], 'Control: no gate on either side');
