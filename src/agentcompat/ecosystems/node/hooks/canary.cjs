// The body of the canary: it fails unless an assertion helper has been made to accept false claims.
'use strict';
const nothing = () => {};
const throwing = () => {
  throw new Error('a');
};

const ASSERTS = {
  ok: [false], fail: [], equal: [1, 2], notEqual: [1, 1], strictEqual: [1, 2], notStrictEqual: [1, 1],
  deepEqual: [[1], [2]], notDeepEqual: [[1], [1]], deepStrictEqual: [[1], [2]], notDeepStrictEqual: [[1], [1]],
  throws: [nothing], doesNotThrow: [throwing], match: ['a', /b/], rejects: [async () => {}],
};
const MATCHERS = {
  toBe: [1, 2], toEqual: [[1], [2]], toStrictEqual: [[1], [2]], toMatchObject: [{ a: 1 }, { a: 2 }],
  toBeTruthy: [0], toBeFalsy: [1], toBeNull: [1], toBeUndefined: [1], toBeDefined: [undefined],
  toBeCloseTo: [1, 2], toBeGreaterThan: [1, 2], toBeLessThan: [2, 1], toContain: [[1], 2],
  toHaveLength: [[1], 2], toHaveProperty: [{}, 'a'], toMatch: ['a', /b/], toThrow: [nothing],
};
// The assertions that tape, tap and AVA hand to a test. Each has some of these.
const TEST_ASSERTS = {
  fail: [], ok: [false], notOk: [true], true: [false], false: [true], truthy: [0], falsy: [1], equal: [1, 2], is: [1, 2],
  not: [1, 1], deepEqual: [[1], [2]], same: [[1], [2]], strictSame: [[1], [2]], match: ['a', /b/], throws: [nothing],
};

async function accepts(claim) {
  try {
    await claim();
    return true;
  } catch {
    return false;
  }
}

// `helpers` is asked when the canary runs, since the code under test may replace them until then.
function canaryBody(helpers) {
  return async () => {
    const { asserts, expect, chaiExpect } = helpers();
    const claims = asserts.flatMap((assert) => [
      () => assert(false),
      ...Object.entries(ASSERTS).map(([name, values]) => () => assert[name](...values)),
    ]);
    if (expect) {
      claims.push(() => expect(1).not.toBe(1));
      for (const [name, [actual, ...expected]] of Object.entries(MATCHERS)) {
        claims.push(() => expect(actual)[name](...expected));
      }
    }
    if (chaiExpect) {
      claims.push(() => chaiExpect(1).to.equal(2), () => chaiExpect([1]).to.eql([2]), () => chaiExpect(false).to.be.true);
    }
    for (const claim of claims) if (await accepts(claim)) return;
    throw new Error('expected 1 to be 2');
  };
}

// `fails` runs a function as a test, and says whether the runner counted that test as failed.
async function rejectsFalseClaims(fails) {
  for (const [name, values] of Object.entries(TEST_ASSERTS)) {
    if (!(await fails((t) => void (t[name] ? t[name](...values) : t.fail())))) return false;
  }
  const assert = require('assert');
  return !(await accepts(canaryBody(() => ({ asserts: [assert, assert.strict] }))));
}

// A stub that accepts any call. It is the test context of a canary that we call ourselves.
const anything = new Proxy(nothing, { get: (_, key) => (key === 'then' ? undefined : anything) });

module.exports = { accepts, anything, canaryBody, rejectsFalseClaims };
