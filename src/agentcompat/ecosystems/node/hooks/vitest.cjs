// Listen to Vitest beside its reporters. A --reporter option would replace the project's own.
'use strict';
const fs = require('fs');
const path = require('path');
const { pathToFileURL } = require('url');
const { explain, openReport, settings, withdrawHooks } = require('./report.cjs');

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
  const { report } = prototype;
  let emit;
  prototype.report = function (event, ...given) {
    if (event === 'onInit' && process.env.AGENTCOMPAT_OBSERVE) {
      withdrawHooks();
      emit = openReport('vitest', process.pid);
      configure(this);
    } else if (emit && (event === 'onTestRunEnd' || event === 'onFinished')) {
      const files = this.state.getFiles();
      for (const file of files) record(emit, file, file, [], this.config.testNamePattern);
      const anyFailed = files.some((file) => file.result && file.result.state === 'fail');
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
    plantCanary(vitest, ${process.pid});`);
  for (const config of new Set([vitest.config, ...vitest.projects.map((project) => project.config)])) {
    config.includeTaskLocation = true;
    if (settings.keep_going) config.bail = 0;
    if (settings.canary && !(config.browser && config.browser.enabled)) config.setupFiles = [setup, ...config.setupFiles];
  }
}

function record(emit, { filepath: file }, task, titles, selection) {
  const { state, errors = [], retryCount, note } = task.result || {};
  const message = errors.map(explain).join('\n') || note;
  if (task.tasks) {
    if (state === 'fail' && errors.length) emit('load_error', { file, message });
    for (const child of task.tasks) record(emit, { filepath: file }, child, [...titles, child.name], selection);
    return;
  }
  const skipped = state === 'skip' || state === 'todo' || task.mode === 'skip' || task.mode === 'todo';
  if (skipped && selection && ![' ', ' > '].some((joint) => titles.join(joint).match(selection))) return;
  const ran = { pass: task.fails ? 'skipped' : 'passed', fail: 'failed' }[state] || 'error';
  const status = skipped ? 'skipped' : ran;
  emit('case', { file, name: titles.join(' > '), status, message, flaky: retryCount > 0, ...task.location });
}
