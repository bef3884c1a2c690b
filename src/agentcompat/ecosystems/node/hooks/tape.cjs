// Listen to tape's tests in their own process, so that nothing printed is taken for a result.
'use strict';
const { inspect } = require('util');
const { rejectsFalseClaims } = require('./canary.cjs');
const { explain, forgive, isChosen, openReport, settings, withdrawHooks } = require('./report.cjs');
const { callIn, lineIn, runningModule } = require('./stack.cjs');

const cases = new Map();
let emit;
let harness; // the first one; any other belongs to a test
let loading;
let crash;

function begin() {
  if (!emit && process.env.AGENTCOMPAT_OBSERVE) {
    emit = openReport('tape');
    withdrawHooks();
    process.on('uncaughtExceptionMonitor', (error) => (crash = error));
    process.prependListener('exit', report); // tape's own listener ends the process
  }
  return Boolean(emit);
}

// Wrap the function with which the `tape` command loads each file.
exports.observeLoader = (load, module) => {
  module.exports = (file) => {
    if (!begin()) return load(file);
    if (isChosen(file)) emit('test_file', { file });
    const loaded = () => (loading = undefined);
    const failed = (error) => {
      forgive();
      if (isChosen(file)) emit('load_error', { file, message: explain(error) });
      loaded();
    };
    loading = file;
    try {
      const promise = load(file);
      return promise ? promise.then(loaded, failed) : loaded();
    } catch (error) {
      return failed(error);
    }
  };
};

exports.observeResults = ({ prototype }) => {
  const { push } = prototype;
  prototype.push = function (test) {
    if (!harness && begin()) {
      harness = this;
      if (settings.canary) this.once('done', () => runCanary(test.constructor).catch(() => {}));
    }
    if (this === harness) {
      const file = runningModule() || loading || process.argv[1];
      if (!isChosen(file)) return undefined;
      emit('test_file', { file });
      watch(test, file, [test.name], test);
    }
    return push.call(this, test);
  };
};

function watch(test, file, titles, outermost) {
  const found = { fields: { file, name: titles.join(' > '), ...callIn(file) }, results: [], outermost };
  cases.set(test, found);
  test.on('prerun', () => (found.began = true));
  test.on('result', (result) => typeof result === 'object' && found.results.push(result));
  test.on('test', (subtest) => {
    found.hasSubtests = true;
    watch(subtest, file, [...titles, subtest.name], outermost);
  });
  const body = test._cb;
  if (!body) return;
  // tape lets an exception end the process, and with it every later test.
  test._cb = function (...given) {
    try {
      return body.apply(this, given);
    } catch (error) {
      if (process.listenerCount('uncaughtException')) throw error;
      test.fail(explain(error), { error });
      return test.calledEnd ? undefined : test.end();
    }
  };
}

function outcomeOf(test, { fields, results, began, hasSubtests, outermost }) {
  const failures = results.filter((result) => !result.ok && !result.todo);
  if (failures.length) {
    const [{ error }] = failures;
    return { status: 'failed', message: failures.map(describe).join('\n'), failed_at: lineIn(fields.file, error && error.stack) };
  }
  if (!began) return harness._only && harness._only !== outermost ? { status: 'skipped' } : undefined;
  if (!test.ended) return { status: 'error', message: explain(crash) || 'The test never ended.' };
  const allSkipped = results.length && !hasSubtests && results.every((result) => result.skip);
  return { status: test._skip || test._todo || allSkipped ? 'skipped' : 'passed' };
}

const show = (value) => inspect(value, { depth: 10, breakLength: Infinity, compact: true });
const describe = (result) =>
  'expected' in result ? `${result.name}: expected ${show(result.expected)}, got ${show(result.actual)}` : result.name;

function report(code) {
  const outcomes = [...cases].map(([test, found]) => [found.fields, outcomeOf(test, found)]);
  for (const [fields, outcome] of outcomes) if (outcome) emit('case', { ...fields, ...outcome });
  const statuses = outcomes.map(([, outcome]) => outcome && outcome.status);
  if (loading || (crash && !statuses.includes('error'))) {
    emit('load_error', { file: loading, message: explain(crash) || `The process exited with status ${code}.` });
  }
  emit('end', { stopped_early: Boolean(loading) || statuses.includes(undefined) });
  const anyFailed = crash || statuses.includes('failed') || statuses.includes('error');
  if (anyFailed && (crash || !code) && forgive()) {
    const { exit } = process;
    process.exitCode = 0;
    process.exit = () => exit.call(process, 0);
  }
}

async function runCanary(Test) {
  const fails = (claim) => {
    let failed = false;
    const test = new Test(settings.canary, claim);
    test.on('result', (result) => (failed = failed || !result.ok));
    test.run();
    test.end();
    return failed;
  };
  emit('canary', { failed: await rejectsFalseClaims(fails) });
}
