// Every node under the test command loads this first. It finds out which runner, if any, is starting.
'use strict';

if (process.env.AGENTCOMPAT_OBSERVE && require('worker_threads').isMainThread) {
  // The shim took itself off PATH, and npm's scripts need it for `NODE_OPTIONS=... jest`.
  const shim = require('path').resolve(__dirname, '../shims/node.node');
  const path = process.env.PATH || '';
  if (!path.split(':').includes(shim)) process.env.PATH = `${shim}:${path}`;

  const entry = process.argv[1] || '';
  const program = /[^/]*?(?=(\.[cm]?js)?$)/.exec(entry)[0];
  if (program === 'vitest') require('./vitest.cjs');
  else if (/\/(\.?bin\/ava|ava\/entrypoints\/cli\.m?js)$/.test(entry)) require('./ava.cjs');
  else awaitLibraries();
  if (['nx', 'pnpm', 'turbo', 'yarn'].includes(program)) require('./monorepos.cjs')[program](process.argv);
}

// Any script may load these runners.
function awaitLibraries() {
  const { afterLoad } = require('./loading.cjs');
  require('./node-test.cjs');
  require('./jest.cjs');
  require('./coverage.cjs');
  afterLoad(/\/mocha\/lib\/mocha\.c?js$/, (Mocha) => require('./mocha.cjs')(Mocha));
  afterLoad(/\/tape\/bin\/import-or-require\.js$/, (...given) => require('./tape.cjs').observeLoader(...given));
  afterLoad(/\/tape\/lib\/results\.js$/, (Results) => require('./tape.cjs').observeResults(Results));
  afterLoad(/\/libtap\/lib\/tap\.js$/, (root) => require('./tap.cjs').observe(root));
  // Since version 18, tap is an ES module that leaves its root test here.
  const key = Symbol.for('TAP private constructor');
  const set = (root) => {
    Object.defineProperty(globalThis, key, { value: root, writable: true });
    require('./tap.cjs').observe(root);
  };
  Object.defineProperty(globalThis, key, { configurable: true, set });
  if (process.env.TAP_CHILD_ID) require('./tap.cjs').leaveIfNotChosen();
}
