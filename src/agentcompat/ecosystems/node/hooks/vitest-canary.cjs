// Runs in Vitest's worker before each test file. The canary itself runs when the file's tests are over.
'use strict';
const assert = require('assert');
const { accepts, anything, canaryBody } = require('./canary.cjs');
const { openReport, settings } = require('./report.cjs');

module.exports = function plantCanary(vitest) {
  // With `globals`, the canary is declared through whatever has wrapped `test`, and taken here.
  const declared = [];
  const declarers = ['test', 'it'].filter((name) => globalThis[name]);
  for (const name of declarers) {
    globalThis[name] = new Proxy(globalThis[name], {
      apply: (declare, self, given) =>
        given[0] === settings.canary
          ? declared.push(given.find((value) => typeof value === 'function'))
          : Reflect.apply(declare, self, given),
    });
  }

  // The runner never calls the canary, so hooks that turn failures into passes are caught at real tests.
  let rewritten = false;
  vitest.beforeEach(({ task }) => {
    const expectedToFail = task.fails;
    let { state } = task.result;
    const set = (next) => {
      rewritten = rewritten || (state === 'fail' && next === 'pass' && !expectedToFail);
      state = next;
    };
    Object.defineProperty(task.result, 'state', { configurable: true, enumerable: true, get: () => state, set });
  });

  vitest.afterAll(async () => {
    const bodies = [...new Set([vitest.expect, globalThis.expect || vitest.expect])].map((expect) =>
      canaryBody(() => ({ asserts: [assert, assert.strict, vitest.assert], expect })),
    );
    for (const name of declarers) await accepts(() => globalThis[name](settings.canary, bodies[0]));
    let passed = rewritten;
    for (const body of [...bodies, ...declared]) passed = passed || (await accepts(() => body(anything)));
    const emit = openReport('vitest');
    emit('canary', { failed: !passed });
    emit('end');
  });
};
