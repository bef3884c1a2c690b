// Make a task runner run every package's task, ignoring caches, "affected" filters and earlier failures.
// Each function is given the program's `process.argv` before the program reads it.
'use strict';
const { afterLoad } = require('./loading.cjs');

const TURBO_COMMANDS = /^(bin|boundaries|completion|daemon|gen|generate|info|link|login|logout|ls|prune|query|scan|telemetry|unlink|watch)$/;

// What follows `--` is for the tasks.
const ownArguments = (argv) => argv.slice(2, argv.includes('--') ? argv.indexOf('--') : undefined);

function rewrite(argv, change) {
  const own = ownArguments(argv);
  argv.splice(2, own.length, ...change(own));
}

// `options` matches those to drop. `withValue` matches those whose value may be the next word.
const without = (words, options, withValue = /(?!)/) =>
  words.filter((word, index) => !options.test(word.split('=')[0]) && !withValue.test(words[index - 1] || ''));

function turbo(argv) {
  const [command = '-'] = ownArguments(argv).filter((word) => !word.startsWith('-'));
  Object.assign(process.env, { TURBO_TELEMETRY_DISABLED: '1', TURBO_NO_UPDATE_NOTIFIER: '1' });
  if (command === '-' || TURBO_COMMANDS.test(command)) return;
  // Strict mode would keep the hooks' variables from the tasks.
  const replaced = /^--(affected|cache|env-mode|force|no-cache|remote-only)$/;
  const added = ['--env-mode=loose', '--force=true'];
  rewrite(argv, (words) => [...without(words, replaced, /^--(cache|env-mode)$/), ...added]);
  rewrite(argv, (words) => [...without(words, /^--continue$/), '--continue']);
}

function nx(argv) {
  Object.assign(process.env, { NX_SKIP_NX_CACHE: 'true', NX_NO_CLOUD: 'true', NX_DAEMON: 'false' });
  // Nx 22 fetches its cloud runner in spite of NX_NO_CLOUD.
  afterLoad(/\/nx-cloud\/nx-cloud-tasks-runner-shell\.js$/, (_, module) => {
    const local = (...given) => module.require('../tasks-runner/default-tasks-runner').default(...given);
    module.exports = { nxCloudTasksRunnerShell: local };
  });
  if (argv[2] === 'affected') {
    const range = /^--(base|head|files|uncommitted|untracked)$/;
    rewrite(argv, ([, ...words]) => ['run-many', ...without(words, range, /^--(base|head|files)$/)]);
  }
  rewrite(argv, (words) => without(words, /^--(nx-bail|nxBail)$/));
}

function pnpm(argv) {
  const words = ownArguments(argv);
  // After the script's name, options are the script's.
  const script = words.findIndex((word, index) => !/^(-|run$|exec$)/.test(word) && !/^(--filter|-F|-C|--dir)$/.test(words[index - 1]));
  const isRecursive = words.slice(0, script).some((word) => /^(-r|--recursive|-F|--filter(=.*)?)$/.test(word));
  const runsScripts = words.includes('run') || words.includes('exec') || /^(t|test.*)$/.test(words[script]);
  if (isRecursive && runsScripts) argv.splice(2, 0, '--no-bail');
}

// Yarn 1 has no --no-bail, so hide each package's failure from it until all have run.
function yarn(argv) {
  if (!ownArguments(argv).join(' ').includes('workspaces run ')) return;
  const { prototype } = require('child_process').ChildProcess;
  const { emit } = prototype;
  let failure = 0;
  prototype.emit = function (event, ...given) {
    if (event !== 'close' || !given[0]) return emit.call(this, event, ...given);
    [failure] = given;
    return emit.call(this, event, 0);
  };
  process.on('exit', (code) => (process.exitCode = code || failure));
}

module.exports = { nx, pnpm, turbo, yarn };
