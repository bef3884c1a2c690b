// Change a CommonJS module as it is loaded, before anything has taken its exports.
'use strict';
const Module = require('module');

const waiting = [];
const { load } = Module.prototype;
Module.prototype.load = function (file) {
  const result = load.call(this, file);
  for (const [pattern, change] of waiting) if (pattern.test(file)) change(this.exports, this);
  return result;
};

exports.afterLoad = (pattern, change) => waiting.push([pattern, change]);
