// Put our test runner around the project's, once Jest has read its configuration.
'use strict';
const { afterLoad } = require('./loading.cjs');

let reporting; // set while an observed run lasts
let emit;
let allObserved;
let missedFloor = false;

afterLoad(/\/jest-config\/build\/index\.js$/, (original, module) => {
  const readConfigs = (...given) => {
    const read = original.readConfigs(...given);
    return read.then ? read.then(adjust) : adjust(read);
  };
  module.exports = { __esModule: true, ...original, readConfigs };
});

afterLoad(/\/@jest\/core\/build\/(index|jest)\.js$/, (original, module) => {
  const { getTestPaths } = original.SearchSource.prototype;
  original.SearchSource.prototype.getTestPaths = async function (...given) {
    const found = await getTestPaths.apply(this, given);
    return reporting ? { ...found, tests: found.tests.filter((test) => reporting.isChosen(test.path)) } : found;
  };
  const runCLI = async (...given) => {
    const outcome = await original.runCLI(...given);
    if (reporting) settle(outcome.results);
    return outcome;
  };
  module.exports = { __esModule: true, ...original, runCLI };
});

// Jest folds a missed coverage floor into the same `success` as a failed test.
afterLoad(/\/@jest\/reporters\/build\/index\.js$/, ({ CoverageReporter: { prototype } }) => {
  const setError = prototype._setError;
  prototype._setError = function (error) {
    missedFloor = true;
    setError.call(this, error);
  };
});

function adjust(read) {
  if (!process.env.AGENTCOMPAT_OBSERVE || read.globalConfig.listTests) return read;
  reporting = require('./report.cjs');
  const { dropsCoverageFloor, openReport, settings, withdrawHooks } = reporting;
  withdrawHooks();
  const globalConfig = { ...read.globalConfig };
  globalConfig.bail = 0;
  if (settings.only) Object.assign(globalConfig, { passWithNoTests: true, shard: undefined });
  if (dropsCoverageFloor()) globalConfig.coverageThreshold = undefined;
  allObserved = read.configs.every((config) => /(^|\/)jest-runner(\/|$)/.test(config.runner));
  emit = openReport('jest');
  process.on('exit', () => emit('end', { stopped_early: false }));
  const configs = read.configs.map((config, index) => ({
    ...config,
    testLocationInResults: true,
    testRunner: require.resolve('./jest-runner.cjs'),
    observed: {
      testRunner: config.testRunner,
      project: config.displayName ? config.displayName.name : `project ${index + 1}`,
    },
  }));
  return { ...read, configs, globalConfig };
}

function settle(results) {
  // A file whose environment or worker broke never reached our runner.
  for (const { testFilePath: file, testExecError } of results.testResults) {
    if (testExecError) emit('load_error', { file, message: reporting.explain(testExecError) });
  }
  const anyFailed = results.numFailedTests + results.numRuntimeErrorTestSuites > 0;
  if (anyFailed && allObserved && reporting.forgive() && !missedFloor) results.success = true;
  reporting = undefined;
}
