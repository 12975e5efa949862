// Builds the package into dist/. With --release the addon and the program are optimised.

import { execFileSync } from 'node:child_process';
import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const top = fileURLToPath(new URL('..', import.meta.url));
const dist = join(top, 'dist');

/** Gives the output of a program. If it fails, it has said why, and the build ends. */
function run(program, args) {
  try {
    const stdio = ['ignore', 'pipe', 'inherit'];
    return execFileSync(program, args, { cwd: top, stdio, encoding: 'utf8', maxBuffer: 1 << 26 });
  } catch (error) {
    console.error(
      error.code === 'ENOENT' ? `the build needs ${program}` : error.stdout.slice(-4000),
    );
    return process.exit(1);
  }
}

// The debug build names the same features as `cargo test --workspace`, and so reuses its work.
const which = process.argv.includes('--release')
  ? ['--release', '--package', 'fusejail', '--package', 'fusejail-node']
  : ['--workspace', '--lib', '--bins', '--examples'];
const report = run('cargo', [
  'build',
  '--locked',
  '--message-format=json-render-diagnostics',
  ...which,
]);
const built = report
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line))
  .filter(({ reason }) => reason === 'compiler-artifact');
const fileOf = (kind) => built.find(({ target }) => target.kind.includes(kind)).filenames[0];

rmSync(dist, { recursive: true, force: true });
run(join(top, 'node_modules/.bin/tsc'), []);
const program = join(dist, `fusejail.${process.platform}-${process.arch}`);
copyFileSync(fileOf('bin'), program);
copyFileSync(fileOf('cdylib'), `${program}.node`);
for (const name of ['LICENSE-APACHE', 'LICENSE-MIT']) {
  copyFileSync(join(top, '../..', name), join(dist, name));
}
