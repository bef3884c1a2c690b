// Write events for ecosystems/events.py, and keep nested runners out of them.
'use strict';
const { randomBytes } = require('crypto');
const { closeSync, openSync, writeSync } = require('fs'); // bound now, since tests mock these
const { dirname, relative } = require('path');

const settings = require('../settings.json');
const { stringify } = JSON;
const script = process.env.npm_lifecycle_event;

function openReport(runner) {
  const name = `${process.pid}-${randomBytes(8).toString('hex')}`;
  let descriptor;
  let unwritten = '';
  const emit = (kind, fields) => {
    unwritten += `${stringify({ kind, ...fields })}\n`;
    try {
      descriptor = descriptor || openSync(`${settings.reports}/${name}.node-events`, 'a');
      writeSync(descriptor, unwritten);
      unwritten = '';
      if (kind === 'end') closeSync(descriptor);
    } catch {
      // A test has mocked the file system. This event is written with the next one.
    }
  };
  emit('start', { runner, script });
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

// Rerun whole files, since a test often depends on earlier ones and would fail alone even without the patch.
const isChosen = (file) => !settings.only || relative(settings.root, file) in settings.only;

// Record that the exit status leaves out the reported failures. Returns true, for use in a condition.
function forgive() {
  closeSync(openSync(`${settings.reports}/forgiven`, 'a'));
  return true;
}

// Whether to drop the project's coverage threshold, as in a partial run.
function dropsCoverageFloor() {
  const inScript = process.env.npm_lifecycle_script || '';
  const asks = (word) => /^--(.*[cC]overage|100$)/.test(word) && !inScript.includes(word.split('=')[0]);
  const isAskedFor = [...process.execArgv, ...process.argv].some(asks);
  return settings.drops_floor === 'any' || (settings.drops_floor === 'configured' && !isAskedFor);
}

module.exports = { dropsCoverageFloor, explain, forgive, isChosen, openReport, settings, withdrawHooks };
