// Put our test runner around the project's, once Jest has read its configuration.
'use strict';
const Module = require('module');

const load = Module._load;
Module._load = function (request, ...rest) {
  const loaded = load.call(this, request, ...rest);
  if (request !== 'jest-config') return loaded;
  const readConfigs = (...given) => {
    const read = loaded.readConfigs(...given);
    return read.then ? read.then(adjust) : adjust(read);
  };
  return { __esModule: true, ...loaded, readConfigs };
};

function adjust(read) {
  if (!process.env.AGENTCOMPAT_OBSERVE || read.globalConfig.listTests) return read;
  const { openReport, settings, withdrawHooks } = require('./report.cjs');
  withdrawHooks();
  const bail = settings.keep_going ? 0 : read.globalConfig.bail;
  const emit = openReport('jest', process.pid);
  process.on('exit', (code) => emit('end', { stopped_early: Boolean(bail && code) }));
  const configs = read.configs.map((config) => ({
    ...config,
    testLocationInResults: true,
    testRunner: require.resolve('./jest-runner.cjs'),
    observed: { testRunner: config.testRunner, session: process.pid },
  }));
  return { ...read, configs, globalConfig: { ...read.globalConfig, bail } };
}
