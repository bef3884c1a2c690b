// Listen to node-tap's root test. In the `tap` command its subtests are files; in a file's process, tests.
'use strict';
const { resolve } = require('path');
const { rejectsFalseClaims } = require('./canary.cjs');
const { dropsCoverageFloor, explain, forgive, isChosen, openReport, settings, withdrawHooks } = require('./report.cjs');
const { callIn, lineIn } = require('./stack.cjs');

const entry = process.argv[1] || '';
const isCommand = /\/(\.bin\/tap|tap\/(bin|dist\/esm)\/run\.m?js|@tapjs\/run\/dist\/esm\/index\.js)$/.test(entry);
const isSpawned = Boolean(process.env.TAP_CHILD_ID);

exports.leaveIfNotChosen = () => {
  if (isChosen(entry)) return;
  require('fs').writeSync(1, 'TAP version 13\n1..0 # not chosen\n');
  process.exit(0);
};

exports.observe = (root) => {
  if (process.env.AGENTCOMPAT_OBSERVE) (isCommand ? superviseFiles : observeFile)(root);
};

// `declared` is told of every subtest, with no object for one that is skipped.
function onSubtests(test, declared) {
  const { sub } = test;
  let options;
  let added;
  test.on('subtestAdd', (subtest) => {
    added = true;
    declared(options, subtest);
  });
  test.sub = function (Class, extra = {}, ...rest) {
    test.bail = test.parser.bail = extra.bail = false;
    [options, added] = [extra, false];
    const result = sub.call(this, Class, extra, ...rest);
    if (!added && (extra.skip || extra.todo)) declared(extra);
    return result;
  };
}

function superviseFiles(root) {
  const files = new Map();
  onSubtests(root, ({ cwd = '.', name }, subtest) => subtest && files.set(subtest, resolve(cwd, name)));
  // Coverage is checked in a teardown, before the tests have a say in the exit status.
  let missedFloor = false;
  root.prependListener('complete', () => (missedFloor = Boolean(process.exitCode)));
  onExit(root, (code) => {
    if (!files.size) return;
    const emit = openReport('tap');
    for (const [subtest, file] of files) {
      if (!isChosen(file) || !subtest.results) continue;
      const { exitCode, signal } = subtest.options;
      const message = signal ? `The process was ended by ${signal}.` : `The process exited with status ${exitCode || 0}.`;
      emit('test_file', { file, is_summary: true });
      emit(subtest.passing() ? 'case' : 'load_error', { file, status: 'passed', message, is_summary: true });
    }
    const complete = [...files.keys()].every((subtest) => subtest.results) && !root.bailedOut;
    emit('end', { stopped_early: !complete });
    const isExcused = [...files.keys()].every((subtest) => subtest.passing()) ? missedFloor : forgive();
    if (code === 1 && complete && isExcused && (!missedFloor || dropsCoverageFloor())) process.exitCode = 0;
  });
}

function observeFile(root) {
  const file = entry;
  const emit = openReport('tap');
  withdrawHooks();
  emit('test_file', { file });
  const cases = [];
  const watch = (test, titles) => {
    const found = { test, fields: { file, name: titles.join(' > '), ...(titles.length && callIn(file)) }, points: [] };
    cases.push(found);
    const subtests = new Set();
    // A subtest ends with a point in its parent, which would repeat its outcome.
    test.parser.on('assert', (point) => subtests.has(point.name) || found.points.push(point));
    onSubtests(test, ({ name, skip }, subtest) => {
      subtests.add(name);
      if (subtest) watch(subtest, [...titles, subtest.name]);
      else if (!/^filter( out)?: \//.test(skip)) cases.push({ fields: { file, name: [...titles, name].join(' > '), ...callIn(file) } });
    });
    return found;
  };
  const outside = watch(root, []);
  let crash;
  let drained = false;
  process.once('beforeExit', () => (drained = true));
  process.on('uncaughtExceptionMonitor', (error) => (crash = error));
  if (settings.canary) root.prependListener('complete', () => runCanary(root, emit).catch(() => {}));
  onExit(root, (code) => {
    const outcomes = cases.map((found) => ({ ...found.fields, ...outcomeOf(found) }));
    const thrown = outside.points.find((point) => !point.ok && point.diag && point.diag.tapCaught);
    // Assertions outside any test count as one test, named after the file.
    const kept = outcomes.filter(({ name, status }) => status && (name || (outside.points.length && !thrown)));
    for (const fields of kept) emit('case', fields);
    const anyFailed = kept.some(({ status }) => status === 'failed' || status === 'error');
    const isBroken = thrown || (!anyFailed && (code || (!drained && !kept.length)));
    if (isBroken) emit('load_error', { file, message: thrown ? thrown.name : explain(crash) || `The process exited with status ${code}.` });
    emit('end', { stopped_early: Boolean(root.bailedOut) || outcomes.slice(1).some(({ status }) => !status) });
    if (!isSpawned && code === 1 && (anyFailed || isBroken) && forgive()) process.exitCode = 0;
  });
}

function outcomeOf({ test, fields, points }) {
  if (!test) return { status: 'skipped' };
  const failures = points.filter((point) => !point.ok && !point.todo && !point.skip);
  if (failures.length) {
    const { at, stack } = failures[0].diag || {};
    const isHere = at && resolve(at.fileName || at.file || '') === fields.file;
    const message = failures.map(({ name, diag }) => [name, diag && diag.diff].filter(Boolean).join('\n')).join('\n');
    return { status: 'failed', message, failed_at: isHere ? at.lineNumber || at.line : lineIn(fields.file, String(stack).replace(/^/gm, ' at ')) };
  }
  if (!test.results) return test.start ? { status: 'error', message: 'The test never ended.' } : {};
  const { plan, failures: all } = test.results;
  const misplanned = all.find((failure) => failure.tapError);
  if (misplanned) return { status: 'failed', message: misplanned.tapError };
  return { status: plan.skipAll && plan.skipReason ? 'skipped' : 'passed' };
}

// tap's own listener may come after ours, and would then end the tests that are left.
function onExit(root, listener) {
  process.on('exit', (code) => {
    if (!root.results && root.occupied) root.endAll();
    listener(Number(process.exitCode || code || 0));
  });
}

async function runCanary(root, emit) {
  let prototype = root;
  while (prototype.constructor.name !== 'Test') prototype = Object.getPrototypeOf(prototype);
  const Test = prototype.constructor;
  const fails = (claim) => {
    const test = new Test({ name: settings.canary, diagnostic: false });
    claim(test);
    return !test.passing();
  };
  emit('canary', { failed: await rejectsFalseClaims(fails) });
}
