// c8 and nyc wrap a runner, and would apply the project's coverage threshold even to a partial run.
'use strict';
const { afterLoad } = require('./loading.cjs');

const dropFloor = (owner, check) => {
  if (require('./report.cjs').dropsCoverageFloor()) owner[check] = async () => {};
};
afterLoad(/\/c8\/lib\/commands\/check-coverage\.js$/, (command) => dropFloor(command, 'checkCoverages'));
afterLoad(/\/nyc\/index\.js$/, (NYC) => dropFloor(NYC.prototype, 'checkCoverage'));
