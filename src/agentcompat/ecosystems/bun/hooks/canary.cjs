// Preloaded. JavaScript cannot reach Bun's results, so the canary only has to check the assertion helpers.
'use strict';
const { appendFileSync } = require('fs');
const runner = require('bun:test');
const { canaryBody } = require('../node/canary.cjs');

const { afterAll } = runner;
const file = process.env.AGENTCOMPAT_CANARY;

afterAll(async () => {
  const body = canaryBody(() => ({ asserts: [require('node:assert')], expect: runner.expect }));
  appendFileSync(file, await body().then(() => 'passed\n', () => 'failed\n'));
});
