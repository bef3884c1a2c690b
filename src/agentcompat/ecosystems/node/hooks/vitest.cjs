// Listen to Vitest beside its reporters. A --reporter option would replace the project's own.
'use strict';
const fs = require('fs');
const path = require('path');
const { pathToFileURL } = require('url');
const { dropsCoverageFloor, explain, forgive, isChosen, openReport, settings, withdrawHooks } = require('./report.cjs');
const { lineIn } = require('./stack.cjs');

const dist = path.join(path.dirname(fs.realpathSync(process.argv[1])), 'dist');
const chunks = ['chunks', 'vendor']
  .map((folder) => path.join(dist, folder))
  .filter((folder) => fs.existsSync(folder))
  .flatMap((folder) => fs.readdirSync(folder).map((name) => path.join(folder, name)));

// The class is not public. Its module is shared with the command, which needs it only much later.
for (const chunk of chunks.filter((file) => /\/cli-api[^/]*\.js$/.test(file))) {
  import(pathToFileURL(chunk).href).then((exported) => {
    const named = (name) => Object.values(exported).find((value) => value && value.name === name);
    if (named('Vitest')) observe(named('Vitest').prototype);
    else if (named('VitestPlugin')) observeOlder(named('VitestPlugin'));
  }, () => {});
}

// Vitest 1 and 2 do not export it, but their plugin makes an instance. Stop that at its first assignment.
function observeOlder(plugin) {
  function set() {
    observe(Object.getPrototypeOf(this));
    throw new Error('no instance is needed');
  }
  Object.defineProperty(Object.prototype, 'mode', { configurable: true, set });
  const refused = plugin();
  delete Object.prototype.mode;
  refused.catch(() => {});
}

function observe(prototype) {
  const { report, runFiles } = prototype;
  let emit;
  prototype.runFiles = function (specifications, ...rest) {
    const chosen = specifications.filter((each) => !emit || isChosen(each.moduleId || each[1]));
    return runFiles.call(this, chosen, ...rest);
  };
  prototype.report = function (event, ...given) {
    if (event === 'onInit' && process.env.AGENTCOMPAT_OBSERVE) {
      withdrawHooks();
      emit = openReport('vitest');
      configure(this);
    } else if (emit && (event === 'onTestRunEnd' || event === 'onFinished')) {
      const files = this.state.getFiles();
      for (const file of files) {
        const place = { file: file.filepath, project: file.projectName };
        emit('test_file', place);
        record(emit, place, file, [], this.config.testNamePattern);
      }
      const anyFailed = files.some((file) => file.result && file.result.state === 'fail');
      // Vitest checks the coverage floor after this.
      const unhandled = this.state.getUnhandledErrors().length && !this.config.dangerouslyIgnoreUnhandledErrors;
      if (anyFailed && forgive() && !unhandled) process.exitCode = 0;
      emit('end', { stopped_early: Boolean(this.config.bail && anyFailed) });
      emit = undefined;
    }
    return report.call(this, event, ...given);
  };
}

function configure(vitest) {
  const setup = path.join(__dirname, `setup-${process.pid}.mjs`);
  const index = JSON.stringify(pathToFileURL(path.join(dist, 'index.js')).href);
  fs.writeFileSync(setup, `import * as vitest from ${index};
    import plantCanary from './vitest-canary.cjs';
    plantCanary(vitest);`);
  for (const config of new Set([vitest.config, ...vitest.projects.map((project) => project.config)])) {
    config.includeTaskLocation = true;
    config.bail = 0;
    if (settings.only) Object.assign(config, { passWithNoTests: true, shard: undefined });
    if (settings.canary && !(config.browser && config.browser.enabled)) config.setupFiles = [setup, ...config.setupFiles];
  }
  const provider = vitest.coverageProvider || {};
  for (const coverage of [vitest.config.coverage, provider.options].filter(Boolean)) {
    coverage.reportOnFailure = true; // or an old failure would switch the floor off
    if (dropsCoverageFloor()) coverage.thresholds = undefined;
  }
}

function record(emit, place, task, titles, selection) {
  const { file } = place;
  const { state, retryCount, note } = task.result || {};
  const errors = (task.result && task.result.errors) || [];
  const message = errors.map(explain).join('\n') || note;
  if (task.tasks) {
    if (state === 'fail' && errors.length) emit('load_error', { file, message });
    for (const child of task.tasks) record(emit, place, child, [...titles, child.name], selection);
    return;
  }
  const skipped = state === 'skip' || state === 'todo' || task.mode === 'skip' || task.mode === 'todo';
  if (skipped && selection && ![' ', ' > '].some((joint) => titles.join(joint).match(selection))) return;
  const ran = { pass: task.fails ? 'skipped' : 'passed', fail: 'failed' }[state] || 'error';
  const status = skipped ? 'skipped' : ran;
  const { stack, stacks = [] } = errors[0] || {};
  const frame = stacks.filter((each) => each.file === file).pop(); // these have been through the source map
  const failed_at = frame ? frame.line : lineIn(file, stack);
  emit('case', { ...place, name: titles.join(' > '), status, message, failed_at, flaky: retryCount > 0, ...task.location });
}
