// Listen to what AVA's workers tell its main process, beside the project's reporter.
'use strict';
const { realpathSync } = require('fs');
const path = require('path');
const { pathToFileURL } = require('url');
const { forgive, isChosen, openReport, settings, withdrawHooks } = require('./report.cjs');
const { lineIn } = require('./stack.cjs');

const ava = realpathSync(process.argv[1]).replace(/(\/entrypoints)?\/[^/]*$/, '');
// AVA's counters for the failures that we report ourselves.
const REPORTED = {
  failedHooks: 0, failedTests: 0, failedWorkers: 0, remainingTests: 0, uncaughtExceptions: 0,
  unexpectedProcessExits: 0, unhandledRejections: 0,
};
const PROBLEMS = {
  'hook-failed': ({ title, err }) => `${title}: ${describe(err)}`,
  'uncaught-exception': ({ err }) => describe(err),
  'unhandled-rejection': ({ err }) => describe(err),
  'missing-ava-import': () => 'The file does not import AVA.',
  'process-exit': () => 'process.exit() was called.',
  'worker-failed': ({ err, signal, nonZeroExitCode }) => (err ? describe(err) : `The worker ended with ${signal || nonZeroExitCode}.`),
};

// The class is not public. Its module is shared with the command, which first reads its configuration.
import(pathToFileURL(path.join(ava, 'lib/api.js')).href).then(({ default: Api }) => {
  const { emit, run } = Api.prototype;
  Api.prototype.run = function (...given) {
    if (process.env.AGENTCOMPAT_OBSERVE) {
      withdrawHooks();
      configure(this.options);
      this.emit = (event, plan) => {
        if (event === 'run') listen(plan);
        return emit.call(this, event, plan);
      };
    }
    return run.apply(this, given);
  };
}, () => {});

function configure(options) {
  options.failFast = false;
  if (settings.only) options.parallelRuns = null;
  const hook = require.resolve('./ava-worker.cjs');
  const takesArguments = parseInt(require(path.join(ava, 'package.json')).version, 10) >= 6;
  options.require = [takesArguments ? [hook] : hook, ...options.require];
}

function listen({ files, status, matching, failFastEnabled }) {
  const emit = openReport('ava');
  files.splice(0, files.length, ...files.filter(isChosen));
  const seen = new Map(files.map((file) => [file, { cases: new Map(), problems: [] }]));
  const { emitStateChange, suggestExitCode } = status;
  status.emitStateChange = (event) => {
    if (seen.has(event.testFile)) note(event, seen.get(event.testFile));
    return emitStateChange.call(status, event);
  };
  status.suggestExitCode = (circumstances) => {
    const statuses = [...seen].flatMap(([file, found]) => {
      const { selectingLines } = status.stats.byFile.get(file) || {};
      return report(emit, file, found, matching || selectingLines);
    });
    const anyFailed = statuses.includes('failed') || statuses.includes('error');
    emit('end', { stopped_early: failFastEnabled && anyFailed });
    if (!files.length && settings.only) return 0;
    if (!anyFailed) return suggestExitCode.call(status, circumstances);
    forgive();
    const stats = { ...status.stats, ...REPORTED, declaredTests: 1, ...(statuses.includes('error') && { timeouts: 0 }) };
    return suggestExitCode.call({ stats }, circumstances);
  };
}

function note(event, { cases, problems }) {
  const { type, title, err, testFile: file } = event;
  const update = (fields) => cases.set(title, { file, name: title, ...cases.get(title), ...fields });
  if (type === 'declared-test') update(event.call);
  else if (type === 'selected-test') update({ status: event.skip || event.todo ? 'skipped' : 'error' });
  else if (type === 'test-passed') update({ status: event.knownFailing ? 'skipped' : 'passed' });
  else if (type === 'test-failed') {
    update({ status: 'failed', message: describe(err), failed_at: lineIn(file, err.stack) || (err.source || {}).line });
  } else if (type in PROBLEMS) problems.push(PROBLEMS[type](event));
}

function report(emit, file, { cases, problems }, isFiltered) {
  emit('test_file', { file });
  const all = [...cases.values()];
  // A test that was declared and never selected was left out by `.only`, unless the file did not load.
  const kept = all.filter(({ status }) => status || (!isFiltered && all.some((each) => each.status)));
  const statuses = kept.map(({ status = 'skipped' }) => status);
  for (const each of kept) {
    emit('case', { status: 'skipped', ...(each.status === 'error' && { message: problems[0] || 'The test never ended.' }), ...each });
  }
  if (!problems.length || statuses.includes('error')) return statuses;
  emit('load_error', { file, message: problems[0] });
  return [...statuses, 'failed'];
}

function describe({ message, formattedError, formatted, formattedDetails, values }) {
  const details = (formattedDetails || values || []).map((detail) => `${detail.label}\n${detail.formatted}`);
  return [message, formattedError || formatted, ...details].filter(Boolean).join('\n');
}
