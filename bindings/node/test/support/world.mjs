// A throwaway home folder with a project in it, and programs that run there.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const top = fileURLToPath(new URL('../..', import.meta.url));
export const repository = join(top, '../..');
export const fusejail = resolve(
  repository,
  process.env.CARGO_TARGET_DIR ?? 'target',
  'debug/fusejail',
);

const isRoot = process.getuid() === 0;
/** Whom tests that root started become where a program, such as yo, will not stay root. */
const ORDINARY = 4242;
const TIMEOUT = 120_000;

/** The same places as in tests/e2e/harness/tools.rs. */
function folderOf(variable, parentForRoot, name) {
  return process.env[variable] ?? join(isRoot ? parentForRoot : join(homedir(), '.cache'), name);
}
const tools = folderOf('FUSEJAIL_TOOLS', '/opt', 'fusejail-tools');
const worlds = folderOf('FUSEJAIL_TEST_WORLDS', '/home', 'fusejail-tests');

/** A file of a program that scripts/setup installs. */
export function tool(path) {
  assert.ok(fs.existsSync(join(tools, path)), `${join(tools, path)} is missing; run scripts/setup`);
  return join(tools, path);
}

export class World {
  /** `t` is the test, at whose end all is removed. */
  constructor(t, files = {}) {
    fs.mkdirSync(worlds, { recursive: true });
    this.home = fs.realpathSync(fs.mkdtempSync(join(worlds, 'node-')));
    t.after(() => fs.rmSync(this.home, { recursive: true, force: true }));
    this.project = this.at('~/code/app');
    fs.mkdirSync(this.project, { recursive: true });
    this.write({ '~/code/outside/secret': 'outside\n', ...files });
  }

  /** `~` is the home folder, and a relative path is in the project. */
  at(path) {
    if (path.startsWith('/')) return path;
    return path.startsWith('~') ? this.home + path.slice(1) : `${this.project}/${path}`;
  }

  write(files) {
    for (const [path, content] of Object.entries(files)) {
      fs.mkdirSync(dirname(this.at(path)), { recursive: true });
      fs.writeFileSync(this.at(path), content);
    }
  }

  link(path, target) {
    fs.symlinkSync(target.startsWith('~') ? this.at(target) : target, this.at(path));
  }

  read(path) {
    return fs.readFileSync(this.at(path), 'utf8');
  }

  has(path) {
    return fs.existsSync(this.at(path));
  }

  /** Every entry below `folder`, with the content of each file. */
  snapshot(folder = '~/code') {
    const walk = (path) => {
      const stat = fs.lstatSync(path);
      if (stat.isSymbolicLink()) return `-> ${fs.readlinkSync(path)}`;
      if (stat.isFile()) return `${stat.mode.toString(8)} ${fs.readFileSync(path, 'latin1')}`;
      return Object.fromEntries(fs.readdirSync(path).map((name) => [name, walk(join(path, name))]));
    };
    return walk(this.at(folder));
  }

  /** Makes this the home folder of the test's own process. */
  enter() {
    for (const name of ['XDG_CONFIG_HOME', 'XDG_STATE_HOME']) delete process.env[name];
    process.env.HOME = this.home;
    return this;
  }

  /** Copies the built package into `folder`, where an ordinary user can read it. */
  install(folder = '~/node_modules') {
    for (const name of ['package.json', 'dist']) {
      fs.cpSync(join(top, name), join(this.at(folder), 'fusejail', name), { recursive: true });
    }
    return this;
  }

  get variables() {
    const PATH = `${tool('node/bin')}:/usr/bin:/bin`;
    return {
      PATH,
      HOME: this.home,
      NO_COLOR: '1',
      NO_UPDATE_NOTIFIER: '1',
      npm_config_offline: 'true',
    };
  }

  /** Starts a program. `options` go to `spawn`. */
  start([program, ...args], { cwd = '.', env = {}, ordinary = false, ...options } = {}) {
    const user = ordinary && isRoot ? { uid: ORDINARY, gid: ORDINARY } : {};
    if (user.uid) execFileSync('chown', ['-hR', `${ORDINARY}:${ORDINARY}`, this.home]);
    return spawn(program, args, {
      ...user,
      cwd: this.at(cwd),
      env: { ...this.variables, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      timeout: TIMEOUT,
      killSignal: 'SIGKILL',
      ...options,
    });
  }

  /** Runs a program to its end. Each of `keys` is a text to wait for, and what to type then. */
  async run(words, { keys, ...options } = {}) {
    const child = this.start(words, keys ? { ...options, stdio: 'pipe' } : options);
    const ended = { stdout: '', output: '' };
    const waiting = [...(keys ?? [])];
    let seen = 0;
    const hear = (text) => {
      ended.output += text;
      if (waiting.length === 0 || !ended.output.includes(waiting[0][0], seen)) return;
      seen = ended.output.length;
      child.stdin.write(waiting.shift()[1]);
    };
    child.stdout.setEncoding('utf8').on('data', (text) => (ended.stdout += text));
    child.stdout.on('data', hear);
    child.stderr.setEncoding('utf8').on('data', hear);
    const [status] = await once(child, 'close');
    return { ...ended, status };
  }

  /** Runs a program on a terminal of its own. */
  runOnTerminal(words, keys, options = {}) {
    const line = words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
    return this.run(['script', '--quiet', '--return', '--command', line, '/dev/null'], {
      ...options,
      keys,
    });
  }

  /** The output of a command of the program `fusejail`, which must succeed. */
  fusejail(...args) {
    const options = { cwd: this.project, env: this.variables, encoding: 'utf8', stdio: 'pipe' };
    return execFileSync(fusejail, args, options);
  }

  /** The records of the newest run. */
  log() {
    const lines = this.fusejail('log', '--json').split('\n');
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}

export function succeeded(ended) {
  assert.equal(ended.status, 0, ended.output);
  return ended;
}
