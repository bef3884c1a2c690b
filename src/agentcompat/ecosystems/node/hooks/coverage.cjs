// c8 and nyc stand around a runner, and hold even a part of its suite to the project's coverage floor.
'use strict';
const { afterLoad } = require('./loading.cjs');

const dropFloor = (owner, check) => {
  if (require('./report.cjs').dropsCoverageFloor()) owner[check] = async () => {};
};
afterLoad(/\/c8\/lib\/commands\/check-coverage\.js$/, (command) => dropFloor(command, 'checkCoverages'));
afterLoad(/\/nyc\/index\.js$/, (NYC) => dropFloor(NYC.prototype, 'checkCoverage'));
