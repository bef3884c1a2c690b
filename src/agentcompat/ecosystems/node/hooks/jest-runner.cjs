// Runs one of Jest's test files through the project's own runner, with the canary as its last test.
'use strict';
const { canaryBody } = require('./canary.cjs');
const { explain, openReport, settings } = require('./report.cjs');
const { lineIn } = require('./stack.cjs');

const STATUSES = { passed: 'passed', failed: 'failed' };

module.exports = async function (globalConfig, config, environment, runtime, file, ...rest) {
  const emit = openReport('jest');
  const { project } = config.observed;
  emit('test_file', { file, project });
  if (settings.canary) plantCanary(environment, emit);
  const original = require(config.observed.testRunner);
  let result;
  try {
    result = await (original.default || original)(globalConfig, config, environment, runtime, file, ...rest);
  } catch (error) {
    emit('load_error', { file, message: explain(error) });
    emit('end');
    throw error;
  }
  const selection = new RegExp(globalConfig.testNamePattern || '', 'i');
  for (const test of result.testResults) {
    if (test.status === 'pending' && !selection.test(test.fullName)) continue;
    emit('case', {
      file,
      project,
      name: [...test.ancestorTitles, test.title].join(' > '),
      status: test.failing && test.status === 'passed' ? 'skipped' : STATUSES[test.status] || 'skipped',
      message: test.failureMessages.join('\n').replace(/^ +at .*\n?/gm, ''),
      failed_at: lineIn(file, test.failureMessages[0]),
      flaky: test.invocations > 1,
      ...test.location,
    });
  }
  if (result.testExecError) emit('load_error', { file, message: explain(result.testExecError) });
  emit('end');
  return result;
};

// jest-circus hands each of its events to the environment.
function plantCanary(environment, emit) {
  const handle = environment.handleTestEvent;
  const canaries = [];
  let selection;
  environment.handleTestEvent = async function (event, state) {
    const root = state.rootDescribeBlock;
    const isCanary = canaries.includes(event.test);
    if (event.name === 'run_start' && root.children.length) {
      canaries.push(...declare(environment.global, state));
    } else if (isCanary && event.name === 'test_start') {
      // Neither -t nor .only may leave it out, and the project's beforeEach must not run once more.
      selection = [state.hasFocusedTests, state.testNamePattern, root.hooks];
      [state.hasFocusedTests, state.testNamePattern, root.hooks] = [false, null, []];
    } else if (isCanary && ['test_done', 'test_skip', 'test_todo'].includes(event.name)) {
      [state.hasFocusedTests, state.testNamePattern, root.hooks] = selection;
    } else if (event.name === 'run_finish' && canaries.length) {
      root.children = root.children.filter((child) => !canaries.includes(child));
      emit('canary', { failed: canaries.every((canary) => canary.errors.length > 0) });
    }
    if (handle && !isCanary) await handle.call(this, event, state);
  };
}

function declare(global, state) {
  const { children } = state.rootDescribeBlock;
  const count = children.length;
  const assert = require('assert');
  const body = canaryBody(() => ({ asserts: [assert, assert.strict], expect: global.expect }));
  const { hasStarted } = state;
  state.hasStarted = false;
  for (const test of new Set([global.test, global.it])) if (test) test(settings.canary, body);
  state.hasStarted = hasStarted;
  return children.slice(count);
}
