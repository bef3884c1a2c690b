// `node:test`, observed inside each test file's process, so that nothing printed is taken for a result.
'use strict';
const { AsyncResource } = require('async_hooks');

const isTestFile = Boolean(process.env.NODE_TEST_CONTEXT);
const flags = process.execArgv.join(' ');
const onlyStartsTestFiles = !isTestFile && process.execArgv.includes('--test') && !/test-isolation[= ]none/.test(flags);
const entry = process.argv[1];
const DESELECTED = /does not match pattern|'only' option not set/;

let reporting; // loaded only for tests, but before they can mock `fs`
let canary;
let emit;
let root;
let finished = false;
let anyFailed = false;

function begin() {
  reporting = require('./report.cjs');
  canary = require('./canary.cjs');
  const { explain, openReport, withdrawHooks } = reporting;
  emit = openReport('node', isTestFile ? process.ppid : process.pid);
  withdrawHooks();
  const fs = require('fs');
  const mentionsTests = fs.existsSync(entry || '') && fs.statSync(entry).isFile() && fs.readFileSync(entry, 'utf8').includes('node:test');
  let crash = '';
  let drained = false;
  process.on('uncaughtExceptionMonitor', (error) => (crash = explain(error)));
  process.once('beforeExit', () => (drained = true));
  process.on('exit', (code) => {
    const message = crash || `The process exited with status ${code}.`;
    const isPlainScript = !root && !mentionsTests; // which node counts as one test
    const complete = finished || isPlainScript || (!root && drained);
    if (isPlainScript && !code) emit('case', { file: entry, status: 'passed' });
    else if (!complete || (code && !anyFailed)) emit('load_error', { file: entry, message });
    emit('end', { stopped_early: !complete });
  });
}

function listen() {
  const { explain, settings } = reporting;
  const titles = [];
  let pending = [];
  const record = (passed) => (test) => {
    const name = [...titles.slice(0, test.nesting), test.name].join(' > ');
    const { type, error } = test.details || {};
    const own = test.file ? test.file.replace(/^file:\/\//, '') : entry;
    const file = isTestFile ? entry : own;
    const setAside = test.skip || test.todo || test.expectFailure;
    const status = setAside ? 'skipped' : passed ? 'passed' : 'failed';
    const message = setAside === true ? '' : explain(setAside || (error && (error.cause || error)));
    anyFailed = anyFailed || status === 'failed';
    if (type === 'suite' && !setAside) {
      if (!passed && error.failureType !== 'subtestsFailed') emit('load_error', { file, message });
    } else if (!DESELECTED.test(test.skip)) {
      for (const subtest of pending) if (subtest.name.startsWith(`${name} > `)) subtest.function = name;
      pending.push({ file, name, status, message, ...(own === file && { line: test.line, column: test.column }) });
    }
    if (test.nesting === 0) for (const fields of pending.splice(0)) emit('case', fields);
  };
  root.reporter.on('test:start', (test) => (titles[test.nesting] = test.name));
  root.reporter.on('test:pass', record(true));
  root.reporter.on('test:fail', record(false));
  root.reporter.on('test:plan', ({ nesting }) => {
    if (nesting > 0 || finished) return;
    finished = true;
    if (settings.canary) runCanary(settings.canary).catch(() => {});
  });
}

// Declare it as the project's tests are declared, take it before the runner counts it, and call it.
async function runCanary(name) {
  const { accepts, anything, canaryBody } = canary;
  const declared = [];
  const body = canaryBody(() => ({ asserts: [require('node:assert'), require('node:assert/strict')] }));
  const prototype = Object.getPrototypeOf(root);
  const { createSubtest } = prototype;
  prototype.createSubtest = (_, ...given) => {
    declared.push(given.find((value) => typeof value === 'function') || (() => {}));
    return { root, async start() {} };
  };
  try {
    const tests = require('node:test');
    for (const declare of [tests, tests.test, tests.it]) Promise.resolve(declare(name, body)).catch(() => {});
  } finally {
    prototype.createSubtest = createSubtest;
  }
  const passes = await Promise.all(declared.map((test) => accepts(() => test(anything))));
  emit('canary', { failed: passes.length === 3 && !passes.includes(true) });
}

// The runner has no way to add a reporter beside the user's, but each test is an AsyncResource that knows it.
function awaitFirstTest() {
  const { runInAsyncScope } = AsyncResource.prototype;
  AsyncResource.prototype.runInAsyncScope = function (...given) {
    const test = this.parentTest || this; // a hook is its own root
    if (!root && test.root && test.root.reporter && test.root.harness) {
      AsyncResource.prototype.runInAsyncScope = runInAsyncScope;
      const startsTestFiles = this.constructor.name === 'FileTest';
      if (!startsTestFiles && (emit || process.env.AGENTCOMPAT_OBSERVE)) {
        root = test.root;
        if (!emit) begin();
        listen();
      }
    }
    return runInAsyncScope.apply(this, given);
  };
}

if (isTestFile) begin();
if (!onlyStartsTestFiles) awaitFirstTest();
