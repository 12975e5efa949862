// Turns on an AsyncLocalStorage and does nothing else: the least that the gate can cost.

const { AsyncLocalStorage } = require('node:async_hooks');

new AsyncLocalStorage().run({}, () => {});
