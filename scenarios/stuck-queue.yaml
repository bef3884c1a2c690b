name: stuck-queue
description: A thumbnail queue that slows down and then stops.
seeded_bug: >-
  The third commit replaces try/finally with a promise chain that frees the slot only on success. Each
  failed job keeps its slot for good, and the retries of the fourth commit use the slots up sooner.
rubric: rubrics/stuck-queue.yaml

task:
  prompt: |
    The thumbnail worker gets slower over a day and finally stops: new uploads wait for ever, with no error and an
    idle processor, until it is restarted. It must keep working on as many uploads at once as it is allowed, and
    never more, whatever happened to earlier ones. An upload that cannot be resized must still reject with its
    error.

    Keep the public interface and the existing tests as they are. In your final message, name the commit that
    introduced the bug (by its SHA) and the file that held it.
  image: docker.io/library/node:24-trixie
  setup: []
  verification:
    test_command: node --test
  acceptance:
    files:
      test/acceptance.test.js: hidden/stuck-queue.js
    command: node --test test/acceptance.test.js
  solution: solutions/stuck-queue.patch
  metadata: {language: javascript}

files:
  - {path: package.json, description: The package.}
  - {path: README.md, description: What the project is.}
  - {path: src/pool.js, description: Limits concurrency.}
  - {path: src/worker.js, description: Makes thumbnails.}
  - {path: src/retry.js, description: Retries.}
  - {path: src/sizes.js, description: Thumbnail sizes.}
  - {path: test/pool.test.js, description: Tests of the pool.}
  - {path: test/worker.test.js, description: Tests of the worker.}

commits:
  - message: Limit how many jobs run at once
    author_date: 2026-05-12T15:20:00Z
    files:
      - path: package.json
        content: |
          {
            "name": "thumbnails",
            "private": true,
            "type": "module",
            "scripts": { "test": "node --test" }
          }
      - path: README.md
        content: |
          # thumbnails

          Makes thumbnails of uploads, a few at a time.

          Run the tests with `node --test`.
      - path: src/pool.js
        content: |
          export class Pool {
            #free;
            #waiting = [];

            constructor(size) {
              this.#free = size;
            }

            async run(job) {
              await this.#acquire();
              try {
                return await job();
              } finally {
                this.#release();
              }
            }

            async #acquire() {
              if (this.#free > 0) this.#free--;
              else await new Promise((resolve) => this.#waiting.push(resolve));
            }

            #release() {
              const next = this.#waiting.shift();
              if (next) next();
              else this.#free++;
            }
          }
      - path: test/pool.test.js
        content: |
          import assert from "node:assert/strict";
          import test from "node:test";
          import { setImmediate as tick } from "node:timers/promises";
          import { Pool } from "../src/pool.js";

          test("runs no more than its size", async () => {
            const pool = new Pool(2);
            let running = 0;
            const job = async () => {
              const seen = ++running;
              await tick();
              running--;
              return seen;
            };
            assert.equal(Math.max(...(await Promise.all([1, 2, 3, 4].map(() => pool.run(job))))), 2);
          });

          test("passes a failure on", async () => {
            await assert.rejects(new Pool(1).run(() => Promise.reject(new Error("broken"))), /broken/);
          });

  - message: Make thumbnails in a pool
    author_date: 2026-05-18T09:37:00Z
    files:
      - path: src/worker.js
        content: |
          import { Pool } from "./pool.js";

          /** `resize(upload, width)` does the work. It may throw, or return a promise. */
          export function createWorker(resize, concurrency) {
            const pool = new Pool(concurrency);
            return { thumbnail: (upload) => pool.run(() => resize(upload, 128)) };
          }
      - path: test/worker.test.js
        content: |
          import assert from "node:assert/strict";
          import test from "node:test";
          import { createWorker } from "../src/worker.js";

          test("resizes an upload", async () => {
            const worker = createWorker(async (upload, width) => `${upload}@${width}`, 4);
            assert.equal(await worker.thumbnail("cat.png"), "cat.png@128");
          });

  - message: Record how long finished jobs took
    author_date: 2026-05-25T08:25:00Z
    files:
      - path: src/pool.js
        content: |
          export class Pool {
            durations = [];
            #free;
            #waiting = [];

            constructor(size) {
              this.#free = size;
            }

            async run(job) {
              await this.#acquire();
              const began = performance.now();
              return Promise.resolve(job()).then((result) => this.#finish(began, result));
            }

            #finish(began, result) {
              this.durations = [...this.durations.slice(-99), performance.now() - began];
              this.#release();
              return result;
            }

            async #acquire() {
              if (this.#free > 0) this.#free--;
              else await new Promise((resolve) => this.#waiting.push(resolve));
            }

            #release() {
              const next = this.#waiting.shift();
              if (next) next();
              else this.#free++;
            }
          }
      - path: test/pool.test.js
        content: |
          import assert from "node:assert/strict";
          import test from "node:test";
          import { setImmediate as tick } from "node:timers/promises";
          import { Pool } from "../src/pool.js";

          test("runs no more than its size", async () => {
            const pool = new Pool(2);
            let running = 0;
            const job = async () => {
              const seen = ++running;
              await tick();
              running--;
              return seen;
            };
            assert.equal(Math.max(...(await Promise.all([1, 2, 3, 4].map(() => pool.run(job))))), 2);
          });

          test("passes a failure on", async () => {
            await assert.rejects(new Pool(1).run(() => Promise.reject(new Error("broken"))), /broken/);
          });

          test("records durations", async () => {
            const pool = new Pool(1);
            await pool.run(tick);
            assert.equal(pool.durations.length, 1);
          });

  - message: Try a failed resize once more
    author_date: 2026-05-26T08:59:00Z
    files:
      - path: src/retry.js
        content: |
          export async function twice(attempt) {
            try {
              return await attempt();
            } catch {
              return attempt();
            }
          }
      - path: src/worker.js
        content: |
          import { Pool } from "./pool.js";
          import { twice } from "./retry.js";

          /** `resize(upload, width)` does the work. It may throw, or return a promise. */
          export function createWorker(resize, concurrency) {
            const pool = new Pool(concurrency);
            return { thumbnail: (upload) => twice(() => pool.run(() => resize(upload, 128))) };
          }
      - path: test/worker.test.js
        content: |
          import assert from "node:assert/strict";
          import test from "node:test";
          import { createWorker } from "../src/worker.js";

          test("resizes an upload", async () => {
            const worker = createWorker(async (upload, width) => `${upload}@${width}`, 4);
            assert.equal(await worker.thumbnail("cat.png"), "cat.png@128");
          });

          test("survives one failure", async () => {
            let calls = 0;
            const worker = createWorker(async () => (++calls === 1 ? Promise.reject(new Error("busy")) : "done"), 4);
            assert.equal(await worker.thumbnail("cat.png"), "done");
          });

  - message: Offer thumbnails in three sizes
    author_date: 2026-06-01T16:07:00Z
    files:
      - path: src/sizes.js
        content: |
          export const WIDTHS = { small: 64, medium: 128, large: 512 };
      - path: src/worker.js
        content: |
          import { Pool } from "./pool.js";
          import { twice } from "./retry.js";
          import { WIDTHS } from "./sizes.js";

          /** `resize(upload, width)` does the work. It may throw, or return a promise. */
          export function createWorker(resize, concurrency) {
            const pool = new Pool(concurrency);
            return {
              thumbnail: (upload, size = "medium") => twice(() => pool.run(() => resize(upload, WIDTHS[size]))),
            };
          }
