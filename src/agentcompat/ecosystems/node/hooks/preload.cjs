// Every node under the test command loads this first. It finds out which runner, if any, is starting.
'use strict';

if (process.env.AGENTCOMPAT_OBSERVE && require('worker_threads').isMainThread) {
  // The shim took itself off PATH, and npm's scripts need it for `NODE_OPTIONS=... jest`.
  const shim = require('path').resolve(__dirname, '../shims/node.node');
  const path = process.env.PATH || '';
  if (!path.split(':').includes(shim)) process.env.PATH = `${shim}:${path}`;

  if (/(^|\/)vitest(\.mjs)?$/.test(process.argv[1] || '')) {
    require('./vitest.cjs');
  } else {
    require('./node-test.cjs');
    require('./jest.cjs');
    require('./coverage.cjs');
  }
}
