// A host of Yeoman's, as a user of `fusejail/yeoman` would write one. Its arguments name a generator.

import { AccessControl } from 'fusejail';
import { gate } from 'fusejail/yeoman';
import { createEnv } from 'yeoman-environment';

const auditOnly = process.env.FUSEJAIL_AUDIT === '1';
const policy = new AccessControl({ project: '.', interactive: true, auditOnly });
const env = gate(createEnv(), policy);
await env.lookup({ npmPaths: process.env.NODE_PATH.split(':') });
try {
  await env.run(process.argv.slice(2), { force: true, ...JSON.parse(process.env.OPTIONS ?? '{}') });
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
