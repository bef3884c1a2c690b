// Find the places in a test file that a stack trace names.
'use strict';
const { resolve } = require('path');
const { unescape } = require('querystring');

const FRAME = /^\s+at (?:async )?(?:.*? \()?(.+?)(?:\?[^:]*)?:(\d+):(\d+)\)?$/;

// Mocha and tap shorten paths to relative ones.
const pathOf = (place) => (/^node:/.test(place) ? place : resolve(place.replace(/^file:\/\/(.*)/, (_, path) => unescape(path))));

// Parse a stack trace, innermost frame first.
function framesOf(stack) {
  const frames = String(stack || '').split('\n').map((line) => FRAME.exec(line)).filter(Boolean);
  return frames.map(([, place, line, column]) => ({ file: pathOf(place), line: Number(line), column: Number(column) }));
}

// The outermost line of `file`, which is the test's own even where a helper raised the error.
const lineIn = (file, stack) => (framesOf(stack).filter((frame) => frame.file === file).pop() || {}).line;

// Read the current stack as text, because only the text has been through the project's source maps.
function currentFrames() {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 50;
  const { stack } = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  return framesOf(stack);
}

// The line and column at which `file` is declaring a test right now.
function callIn(file) {
  const { line, column } = currentFrames().find((frame) => frame.file === file) || {};
  return { line, column };
}

// The project's module whose top level is running, which may have called a helper to declare the test.
function runningModule() {
  let file;
  for (const frame of currentFrames()) {
    if (file && frame.file.startsWith('node:internal/modules/')) break;
    if (!/^node:|\/node_modules\//.test(frame.file)) file = frame.file;
  }
  return file;
}

module.exports = { callIn, lineIn, runningModule };
