// Listen to Mocha's runner beside the project's reporter. With --parallel, each worker reports its own files.
'use strict';
const { createRequire } = require('module');
const { resolve } = require('path');
const { pathToFileURL } = require('url');
const { canaryBody } = require('./canary.cjs');
const { explain, forgive, isChosen, openReport, settings, withdrawHooks } = require('./report.cjs');
const { callIn, lineIn } = require('./stack.cjs');

const declarations = new WeakMap();
const sessions = new WeakMap();
let anyObserved = false;
let active; // an instance that is made while this one lasts belongs to a test

module.exports = function observe(Mocha) {
  const { addTest } = Mocha.Suite.prototype;
  Mocha.Suite.prototype.addTest = function (test) {
    if (active && active.declared) active.declared.push(test);
    else if (active) declarations.set(test, { call: callIn(test.file), body: test.fn });
    return active && active.declared ? this : addTest.call(this, test);
  };

  const sessionOf = (mocha) => {
    if (!active && (anyObserved || process.env.AGENTCOMPAT_OBSERVE)) sessions.set(mocha, new MochaRecorder(Mocha, mocha));
    return sessions.get(mocha);
  };
  const { loadFiles, loadFilesAsync, run } = Mocha.prototype;
  Mocha.prototype.loadFiles = function (done) {
    const session = sessionOf(this);
    if (!session) return loadFiles.call(this, done);
    for (const failed of session.eachFile()) {
      try {
        loadFiles.call(this);
      } catch (error) {
        failed(error);
      }
    }
    return done && done();
  };
  if (loadFilesAsync) {
    Mocha.prototype.loadFilesAsync = async function (...given) {
      const session = sessionOf(this);
      if (!session) return loadFilesAsync.apply(this, given);
      for (const failed of session.eachFile()) await loadFilesAsync.apply(this, given).catch(failed);
    };
  }
  Mocha.prototype.run = function (done = () => {}) {
    const session = sessionOf(this);
    if (!session) return run.call(this, done);
    session.prepare();
    const runner = run.call(this, (failures) => session.finish(failures).then(done));
    session.listen(runner);
    return runner;
  };
};

class MochaRecorder {
  constructor(Mocha, mocha) {
    Object.assign(this, { Mocha, mocha, cases: new Map(), canaries: [], failures: 0, brokenHooks: [] });
    this.hasWorkers = Boolean(mocha.options.parallel && mocha._runnerClass !== Mocha.Runner);
    this.emit = openReport('mocha');
    if (!this.hasWorkers) withdrawHooks();
    [active, anyObserved] = [this, true];
    this.onExit = (code) => {
      if (this.loading) this.emit('load_error', { file: this.loading, message: `The process exited with status ${code}.` });
      this.report(true);
    };
    process.on('exit', this.onExit);
  }

  // Load files one at a time, so that a load error in one does not stop the others.
  *eachFile() {
    const { mocha } = this;
    const { files, suite: root } = mocha;
    for (const given of files) {
      const file = resolve(given);
      const before = { suites: [...root.suites], tests: [...root.tests] };
      if (isChosen(file)) this.emit('test_file', { file });
      [mocha.files, this.loading] = [[given], file];
      yield (error) => {
        this.loading = undefined;
        if (isChosen(file)) this.emit('load_error', { file, message: explain(error) });
        forgive();
        Object.assign(root, before).setMaxListeners(0);
        mocha.ui(mocha.options.ui); // or the next files would go into the `describe` that threw
      };
      if (this.loading && settings.canary) this.declareCanary();
    }
    [mocha.files, this.loading] = [files, undefined];
    // All were loaded, since any of them may hold hooks and globals for the others.
    for (const kind of ['suites', 'tests']) root[kind] = root[kind].filter(({ file }) => !file || isChosen(resolve(file)));
    this.collect(root);
  }

  collect(suite) {
    suite.bail(false);
    for (const test of suite.tests) this.caseOf(test);
    for (const child of suite.suites) this.collect(child);
  }

  caseOf(test) {
    // A retry is a copy of the test.
    const original = test.currentRetry() ? this.lastBegun : test;
    if (!this.cases.has(original)) {
      const titles = [];
      for (let each = test; each && !each.root; each = each.parent) titles.unshift(each.title);
      this.cases.set(original, { file: test.file && resolve(test.file), name: titles.join(' > '), ...(declarations.get(test) || {}).call });
    }
    return this.cases.get(original);
  }

  prepare() {
    if (!settings.only) return;
    this.mocha.options.failZero = false;
    if (this.hasWorkers) this.mocha.files = this.mocha.files.filter((file) => isChosen(resolve(file)));
  }

  listen(runner) {
    this.runner = runner;
    runner.on('fail', () => (this.failures += 1));
    if (this.hasWorkers) return;
    const settle = (status) => (test, error) => {
      const found = this.caseOf(test);
      if (found.status === 'failed') return;
      const failed_at = error && lineIn(found.file, error.stack);
      Object.assign(found, { status, message: explain(error), failed_at, flaky: test.currentRetry() > 0 });
    };
    runner.on('test', (test) => test.currentRetry() || (this.lastBegun = test));
    runner.on('pass', settle('passed'));
    // Hooks do not run for the canary, so detect here a hook that swaps the tests' bodies.
    runner.on('pass', (test) => (this.swapped = this.swapped || (declarations.get(test) || { body: test.fn }).body !== test.fn));
    runner.on('pending', settle('skipped'));
    runner.on('fail', (runnable, error) =>
      runnable.type === 'test' ? settle('failed')(runnable, error) : this.brokenHooks.push([runnable, error]),
    );
  }

  async finish(failures) {
    if (this.canaries.length) await this.runCanaries().then((failed) => this.emit('canary', { failed }), () => {});
    process.removeListener('exit', this.onExit);
    this.report(Boolean(this.runner._abort));
    // In a worker, `failures` is a list of events instead of a count.
    return typeof failures === 'number' && this.failures && forgive() ? Math.max(0, failures - this.failures) : failures;
  }

  report(stopped_early) {
    const { cases, emit, runner } = this;
    const isSelected = (test) => !runner || runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
    const unrunIn = (suite) => {
      const tests = [];
      suite.eachTest((test) => cases.has(test) && !cases.get(test).status && tests.push(test));
      return tests;
    };
    for (const [hook, error] of this.brokenHooks) {
      const message = `${hook.originalTitle || hook.title}: ${explain(error)}`;
      const stopped = hook.type === 'hook' ? unrunIn(hook.parent).filter(isSelected).map((test) => cases.get(test)) : [];
      for (const each of stopped) Object.assign(each, { status: 'error', message, failed_at: lineIn(each.file, error.stack) });
      if (!stopped.length) emit('load_error', { file: hook.file, message });
    }
    const unreached = new Set(unrunIn(this.mocha.suite));
    for (const [test, fields] of cases) {
      // `.only` takes the other tests out of the tree.
      if (fields.status || (!unreached.has(test) && isSelected(test))) emit('case', { status: 'skipped', ...fields });
    }
    emit('end', { stopped_early });
    active = undefined;
  }

  // Declare the canary through the current `it`, including any wrapper that this file installed.
  declareCanary() {
    const declare = globalThis.it || globalThis.test;
    const body = () => this.assertionsWork;
    this.declared = [];
    if (typeof declare === 'function') declare(settings.canary, body);
    const declared = this.declared.filter((test) => test.fn);
    this.declared = undefined;
    this.canaries.push(...(declared.length ? declared : [new this.Mocha.Test(settings.canary, body)]));
  }

  // Run the canaries in a separate runner, with no reporter and none of the project's hooks.
  async runCanaries() {
    const { Context, Runner, Suite } = this.Mocha;
    const assert = require('assert');
    const chai = await projectsChai(resolve(this.mocha.files[0]));
    const asserts = [assert, assert.strict, chai.assert].filter(Boolean);
    this.assertionsWork = canaryBody(() => ({ asserts, chaiExpect: chai.expect }))();
    await this.assertionsWork.catch(() => {});
    const suite = new Suite('', new Context());
    suite.timeout(0);
    for (const test of this.canaries) suite.addTest(test);
    const runner = new Runner(suite);
    const failed = new Set();
    runner.on('fail', (test) => failed.add(test));
    await new Promise((done) => runner.run(done));
    if (runner.dispose) runner.dispose();
    return failed.size === this.canaries.length && !this.swapped;
  }
}

async function projectsChai(testFile) {
  try {
    const chai = await import(pathToFileURL(createRequire(testFile).resolve('chai')).href);
    return chai.default || chai;
  } catch {
    return {};
  }
}
