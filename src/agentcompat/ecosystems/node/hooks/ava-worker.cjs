// Runs in AVA's worker before each test file. It adds each test's place, and runs the canary after the tests.
'use strict';
const path = require('path');
const { pathToFileURL } = require('url');
const { rejectsFalseClaims } = require('./canary.cjs');
const { openReport, settings } = require('./report.cjs');
const { callIn } = require('./stack.cjs');

const ready = import(pathToFileURL(path.join(process.argv[1], '../../runner.js')).href).then(({ default: { prototype } }) => {
  // The runner exists already. It reads this property just before it announces a test.
  const snapshots = Object.getOwnPropertyDescriptor(prototype, 'snapshots');
  function get() {
    Object.defineProperty(prototype, 'snapshots', snapshots);
    const { emit } = this;
    this.emit = (event, state) => {
      if (event === 'stateChange' && state.type === 'declared-test') state.call = callIn(this.file);
      return emit.call(this, event, state);
    };
    return this.snapshots;
  }
  Object.defineProperty(prototype, 'snapshots', { configurable: true, get });
  const { saveSnapshotState } = prototype;
  prototype.saveSnapshotState = async function () {
    if (settings.canary) await runCanary(this).catch(() => {});
    return saveSnapshotState.call(this);
  };
});

// Run the canary on a copy of the runner, which has none of the project's hooks and reports only to us.
async function runCanary(runner) {
  const fails = async (implementation) => {
    const events = [];
    const copy = Object.assign(Object.create(runner), {
      tasks: { beforeEach: [], afterEach: [], afterEachAlways: [] },
      emit: (_, state) => events.push(state.type),
    });
    await copy.runTest({ title: settings.canary, implementation, args: [], metadata: { type: 'test' } }, {});
    return events.includes('test-failed');
  };
  const failed = await rejectsFalseClaims(fails);
  const emit = openReport('ava');
  emit('canary', { failed });
  emit('end');
}

// AVA calls the default export of a module that it imports. Up to version 6 it may `require` it, and await that.
module.exports = Object.assign(() => ready, { then: (done, failed) => ready.then(() => done({}), failed) });
