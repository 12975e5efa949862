// The real hosts of generators, and small generators to run in them.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

import { tool, top, World } from './world.mjs';

const installed = tool('yo/lib/node_modules');
export const yo = join(installed, 'yo/lib/cli.js');

const oldBase = join(installed, 'generator-code/node_modules/yeoman-generator/dist/index.js');
const registered = (node) => (args) => [
  tool(node),
  '--import',
  'fusejail/register',
  yo,
  ...args,
  '--force',
];

/** How to start each, and the yeoman-generator that goes with it. */
export const hosts = {
  yo: { name: 'yo 7.0.1', words: registered('node/bin/node'), base: oldBase, ordinary: true },
  yoOnNode20: {
    name: 'yo 7.0.1 on Node 20',
    words: registered('node-20/bin/node'),
    base: oldBase,
    ordinary: true,
  },
  environment: {
    name: 'yeoman-environment 8.9.0',
    words: (args) => [tool('node/bin/node'), join(top, 'test/support/host.mjs'), ...args],
    base: join(top, 'node_modules/yeoman-generator/dist/index.js'),
  },
};

hosts.generator5 = {
  ...hosts.environment,
  name: 'yeoman-generator 5.10.0',
  base: tool('yeoman-generator-5/lib/node_modules/yeoman-generator/lib/index.js'),
};

export class YeomanWorld extends World {
  constructor(t, host, files) {
    super(t, files);
    this.host = host;
    this.install();
  }

  get variables() {
    return { ...super.variables, NODE_PATH: `${this.at('~/tools/node_modules')}:${installed}` };
  }

  /**
   * Installs generator-NAME, and gives its module. `members` is the body of its class, in which
   * `home` is the home folder. Importing it prints "imported NAME".
   */
  generator(name, members, manifest = {}) {
    const folder = `~/tools/node_modules/generator-${name}`;
    const fields = { name: `generator-${name}`, version: '1.2.3', type: 'module', ...manifest };
    this.write({
      [`${folder}/package.json`]: JSON.stringify(fields),
      [`${folder}/generators/app/templates/hello.txt`]: 'hello <%= name %>\n',
      [`${folder}/generators/app/index.js`]: `
        import { Transform } from 'node:stream';
        import Generator from ${JSON.stringify(pathToFileURL(this.host.base))};
        const home = ${JSON.stringify(this.home)};
        const each = (change) => new Transform({
          objectMode: true,
          transform(file, _, done) { change(file); done(null, file); },
        });
        console.log('imported ${name}');
        export default class extends Generator { ${members} }`,
    });
    return this.at(`${folder}/generators/app/index.js`);
  }

  yo(args, options) {
    return this.run(this.host.words(args), { ordinary: this.host.ordinary, ...options });
  }

  yoOnTerminal(args, keys) {
    return this.runOnTerminal(this.host.words(args), keys, { ordinary: this.host.ordinary });
  }

  /** Runs a generator that must be denied with `message`, and change nothing. */
  async denies(name, message) {
    const before = this.snapshot();
    const ended = await this.yo([name]);
    assert.match(ended.output, message);
    assert.doesNotMatch(ended.output, /^\s+at /m, 'a stack trace is no message');
    assert.equal(ended.status, 1, ended.output);
    assert.deepEqual(this.snapshot(), before);
    return ended;
  }
}
