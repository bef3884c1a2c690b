import assert from "node:assert/strict";
import test from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { createWorker } from "../src/worker.js";

/** Rejects if the promise is stuck, so that the test fails rather than hangs. */
function settled(promise) {
  let timer;
  const stuck = new Promise((_, reject) => (timer = setTimeout(reject, 2000, new Error("stuck"))));
  return Promise.race([promise, stuck]).finally(() => clearTimeout(timer));
}

const FAILURES = {
  rejects: () => Promise.reject(new Error("corrupt")),
  throws: () => {
    throw new Error("corrupt");
  },
};

for (const [how, fail] of Object.entries(FAILURES)) {
  test(`works at full width after a resize ${how}`, async () => {
    let running = 0;
    const resize = async () => {
      const seen = ++running;
      await pause(5);
      running--;
      return seen;
    };
    const worker = createWorker((upload) => (upload === "bad" ? fail() : resize()), 3);
    await assert.rejects(settled(worker.thumbnail("bad")), /corrupt/);
    const seen = await settled(Promise.all([..."abcdefg"].map((upload) => worker.thumbnail(upload))));
    assert.equal(Math.max(...seen), 3);
  });
}
