// Write events for ecosystems/events.py, and keep nested runners out of them.
'use strict';
const { randomBytes } = require('crypto');
const { closeSync, openSync, writeSync } = require('fs'); // bound now, since tests mock these
const { dirname } = require('path');

const settings = require('../settings.json');
const { stringify } = JSON;

function openReport(runner, session) {
  const name = `${process.pid}-${randomBytes(8).toString('hex')}`;
  let descriptor;
  let unwritten = '';
  const emit = (kind, fields) => {
    unwritten += `${stringify({ kind, ...fields })}\n`;
    try {
      descriptor = descriptor || openSync(`${settings.reports}/${name}.jsonl`, 'a');
      writeSync(descriptor, unwritten);
      unwritten = '';
      if (kind === 'end') closeSync(descriptor);
    } catch {
      // A test has mocked the file system. The next event brings this one along.
    }
  };
  emit('start', { runner, session: `${runner}-${session}`, numbered: true });
  return emit;
}

// Give tests the environment that they would have had without us.
function withdrawHooks() {
  const set = (name, value) => (value ? (process.env[name] = value) : delete process.env[name]);
  const get = (name) => process.env[name] || '';
  set('AGENTCOMPAT_OBSERVE', '');
  const isOurs = (entry) => entry.startsWith(dirname(__dirname));
  for (const [name, text] of Object.entries({ PATH: '', ...settings.added })) {
    const entries = get(name).split(':');
    set(name, name.endsWith('PATH') ? entries.filter((entry) => !isOurs(entry)).join(':') : get(name).replace(text, '').trim());
  }
}

const explain = (error) => String((error && error.message) || error || '');

module.exports = { explain, openReport, settings, withdrawHooks };
