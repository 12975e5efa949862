// Drives `fusejail mcp` with the official TypeScript client, and prints each result as JSON.
// Arguments: the SDK's folder, the program, and a JSON list of steps. A step is [tool, arguments],
// or ["fusejail", words] for a command that the user runs meanwhile.
import { execFileSync } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';

const [sdk, command, steps] = process.argv.slice(2);
const { Client } = await import(`${sdk}/dist/esm/client/index.js`);
const { StdioClientTransport } = await import(`${sdk}/dist/esm/client/stdio.js`);

const client = new Client({ name: 'test', version: '1.0.0' });
await client.connect(new StdioClientTransport({ command, args: ['mcp'], env: process.env }));
console.log(JSON.stringify((await client.listTools()).tools));
for (const [name, given] of JSON.parse(steps)) {
  if (name === 'fusejail') {
    execFileSync(command, given);
    await setTimeout(1000);
    continue;
  }
  const result = await client.callTool({ name, arguments: given }).catch((error) => ({
    isError: true,
    content: [{ text: error.message }],
  }));
  const text = result.content.map((part) => part.text).join('\n');
  console.log(JSON.stringify({ failed: result.isError === true, text }));
}
await client.close();
