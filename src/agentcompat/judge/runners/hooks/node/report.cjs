// Write events for judge/runners/events.py, and keep nested runners out of them.
'use strict';
const { appendFileSync } = require('fs');
const { dirname } = require('path');

const settings = require('../settings.json');
const { stringify } = JSON;

function openReport(runner, session) {
  const name = `${process.pid}-${require('crypto').randomBytes(8).toString('hex')}`;
  const emit = (kind, fields) => appendFileSync(`${settings.reports}/${name}.jsonl`, `${stringify({ kind, ...fields })}\n`);
  emit('start', { runner, session: `${runner}-${session}` });
  return emit;
}

// Give tests the environment that they would have had without us.
function withdrawHooks() {
  const set = (name, value) => (value ? (process.env[name] = value) : delete process.env[name]);
  const get = (name) => process.env[name] || '';
  set('AGENTCOMPAT_OBSERVE', '');
  for (const name of ['PATH', 'PYTHONPATH']) {
    set(name, get(name).split(':').filter((entry) => !entry.startsWith(dirname(__dirname))).join(':'));
  }
  set('NODE_OPTIONS', get('NODE_OPTIONS').replace(settings.node_option, '').trim());
  set('PYTEST_ADDOPTS', get('PYTEST_ADDOPTS').replace(settings.pytest_option, '').trim());
}

const explain = (error) => String((error && error.message) || error || '');

module.exports = { explain, openReport, settings, withdrawHooks };
