// `node:test`, observed inside each test file's process, so that nothing printed is taken for a result.
'use strict';
const { AsyncResource } = require('async_hooks');

const isTestFile = Boolean(process.env.NODE_TEST_CONTEXT);
const entry = process.argv[1];
const DESELECTED = /does not match pattern/;
const LATE_ERROR = /^(Error|Warning): .* generated asynchronous activity after/;
const COVERAGE_ERROR = /^(Error: .* coverage does not meet|Warning: .*[cC]ode coverage)/;

let reporting; // loaded only for tests, but before they can mock `fs`
let canary;
let stacks;
let emit;
let root;
let finished = false;
let anyFailed = false;
let crash = '';

function begin() {
  reporting = require('./report.cjs');
  canary = require('./canary.cjs');
  stacks = require('./stack.cjs');
  const { explain, isChosen, openReport, withdrawHooks } = reporting;
  if (isTestFile && !isChosen(entry)) process.exit(0);
  emit = openReport('node');
  withdrawHooks();
  const fs = require('fs');
  const mentionsTests = fs.existsSync(entry || '') && fs.statSync(entry).isFile() && fs.readFileSync(entry, 'utf8').includes('node:test');
  if (isTestFile) emit('test_file', { file: entry });
  let drained = false;
  process.on('uncaughtExceptionMonitor', (error) => (crash = explain(error)));
  process.once('beforeExit', () => (drained = true));
  process.on('exit', (code) => {
    const message = crash || `The process exited with status ${code}.`;
    const isPlainScript = !root && !mentionsTests; // which node counts as one test
    const complete = finished || isPlainScript || (!root && drained);
    if (isPlainScript && !code) emit('case', { file: entry, status: 'passed' });
    else if (!complete || (code && (crash || !anyFailed))) emit('load_error', { file: entry, message });
    emit('end', { stopped_early: !complete });
  });
}

function listen() {
  const { explain, settings } = reporting;
  const { lineIn } = stacks;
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
    const failed_at = lineIn(file, error && (error.cause || error).stack);
    anyFailed = anyFailed || status === 'failed';
    if (type === 'suite' && !setAside) {
      if (!passed && error.failureType !== 'subtestsFailed') emit('load_error', { file, message });
    } else if (!DESELECTED.test(test.skip)) {
      for (const subtest of pending) if (subtest.name.startsWith(`${name} > `)) subtest.function = name;
      pending.push({ file, name, status, message, failed_at, ...(own === file && { line: test.line, column: test.column }) });
    }
    if (test.nesting === 0) for (const fields of pending.splice(0)) emit('case', fields);
  };
  watchUnfocused();
  root.reporter.on('test:start', (test) => (titles[test.nesting] = test.name));
  root.reporter.on('test:pass', record(true));
  root.reporter.on('test:fail', record(false));
  root.reporter.on('test:diagnostic', ({ message }) => {
    if (LATE_ERROR.test(message)) crash = message;
  });
  root.reporter.on('test:plan', ({ nesting }) => {
    if (nesting > 0 || finished) return;
    finished = true;
    if (settings.canary) runCanary(settings.canary).catch(() => {});
  });
}

// Since Node 22, the tests that `.only` leaves out are not reported at all.
function watchUnfocused() {
  const prototype = Object.getPrototypeOf(root);
  const { filteredRun } = prototype;
  if (!filteredRun || root.config.testNamePatterns || root.config.testSkipPatterns) return;
  const emptied = new Map();
  prototype.filteredRun = function () {
    emptied.set(this, this.subtests);
    return filteredRun.call(this);
  };
  const record = (test, titles, leftOut) => {
    if (leftOut && test.reportedType !== 'suite') {
      emit('case', { ...test.loc, ...(isTestFile && { file: entry }), name: titles.join(' > '), status: 'skipped' });
    }
    for (const child of emptied.get(test) || test.subtests) record(child, [...titles, child.name], leftOut || child.filtered);
  };
  process.prependListener('exit', () => record(root, [], false));
}

// Runs in the parent of the test files' processes, to report a file that was killed and could not report itself.
function superviseFiles() {
  reporting = require('./report.cjs');
  const emitHere = reporting.openReport('node');
  root.reporter.on('test:fail', ({ name, nesting, details: { error } }) => {
    anyFailed = true;
    if (nesting > 0 || !root.subtests.some((file) => file.name === name)) return;
    const message = error.signal ? `The process was ended by ${error.signal}.` : error.message;
    emitHere('load_error', { file: require('path').resolve(name), message, is_summary: true });
  });
  process.on('exit', () => emitHere('end'));
}

// Runs in the process whose exit status is the runner's. A program that calls `run()` keeps its own status.
function settleExitStatus() {
  if (root.config && reporting.dropsCoverageFloor()) {
    Object.assign(root.config, { lineCoverage: 0, branchCoverage: 0, functionCoverage: 0 });
  }
  let missedFloor = false;
  root.reporter.on('test:diagnostic', ({ message }) => (missedFloor = missedFloor || COVERAGE_ERROR.test(message)));
  process.on('exit', (code) => {
    if (code === 1 && (anyFailed || crash) && reporting.forgive() && !missedFloor) process.exitCode = 0;
  });
}

// Declare the canary like any test, intercept it before the runner counts it, and call it ourselves.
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
      if (emit ? !startsTestFiles : process.env.AGENTCOMPAT_OBSERVE) {
        root = test.root;
        if (startsTestFiles) superviseFiles();
        else if (!emit) begin();
        if (!startsTestFiles) listen();
        if (!isTestFile && (!startsTestFiles || process.execArgv.includes('--test'))) settleExitStatus();
      }
    }
    return runInAsyncScope.apply(this, given);
  };
}

if (isTestFile) begin();
awaitFirstTest();
