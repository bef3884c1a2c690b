name: rejected-invites
description: Valid addresses that are rejected now and then.
seeded_bug: >-
  The fourth commit gives the shared address pattern the g flag so that replace() masks every address. A
  global pattern remembers lastIndex between calls of test(), so validation depends on the previous call.
rubric: rubrics/rejected-invites.yaml

task:
  prompt: |
    When someone invites several colleagues at once, some perfectly good addresses are reported as invalid, and
    inviting them again often works. A valid address must be accepted every time, whatever was checked or logged
    before. Invalid ones must still be refused, and the audit log must still mask every address in a line.

    Keep the public interface and the existing tests as they are. In your final message, name the commit that
    introduced the bug (by its SHA) and the file that held it.
  image: docker.io/library/node:24-trixie
  setup: []
  verification:
    test_command: node --test
  acceptance:
    files:
      test/acceptance.test.js: hidden/rejected-invites.js
    command: node --test test/acceptance.test.js
  solution: solutions/rejected-invites.patch
  metadata: {language: javascript}

files:
  - {path: package.json, description: The package.}
  - {path: README.md, description: What the project is.}
  - {path: src/patterns.js, description: Shared patterns.}
  - {path: src/validate.js, description: Checks addresses.}
  - {path: src/invites.js, description: Sends invites.}
  - {path: src/audit.js, description: The audit log.}
  - {path: test/invites.test.js, description: Tests of invites.}
  - {path: test/audit.test.js, description: Tests of the log.}

commits:
  - message: Invite people by address
    author_date: 2026-07-24T12:57:00Z
    files:
      - path: package.json
        content: |
          {
            "name": "invites",
            "private": true,
            "type": "module",
            "scripts": { "test": "node --test" }
          }
      - path: README.md
        content: |
          # invites

          Invites people to a team.

          Run the tests with `node --test`.
      - path: src/patterns.js
        content: |
          export const ADDRESS = /[\w.+-]+@[\w-]+(?:\.[\w-]+)+/;
          export const SEPARATORS = /[,;\n]/;
      - path: src/validate.js
        content: |
          import { ADDRESS } from "./patterns.js";

          export function isAddress(text) {
            return text.length <= 254 && !/\s/.test(text) && text.split("@").length === 2 && ADDRESS.test(text);
          }
      - path: src/invites.js
        content: |
          import { SEPARATORS } from "./patterns.js";
          import { isAddress } from "./validate.js";

          export function invite(typed) {
            const result = { invited: [], invalid: [] };
            const entries = typed.split(SEPARATORS).map((entry) => entry.trim());
            for (const entry of entries.filter(Boolean)) {
              result[isAddress(entry) ? "invited" : "invalid"].push(entry);
            }
            return result;
          }
      - path: test/invites.test.js
        content: |
          import assert from "node:assert/strict";
          import test from "node:test";
          import { invite } from "../src/invites.js";

          test("sorts good from bad", () => {
            assert.deepEqual(invite("sales@shop.example; sales@shop, "), {
              invited: ["sales@shop.example"],
              invalid: ["sales@shop"],
            });
          });

          test("refuses spaces", () => assert.deepEqual(invite("the team@shop.example").invited, []));

  - message: Keep an audit log without addresses
    author_date: 2026-07-30T14:11:00Z
    files:
      - path: src/audit.js
        content: |
          import { ADDRESS } from "./patterns.js";

          export class AuditLog {
            lines = [];

            record(line) {
              this.lines.push(line.replace(ADDRESS, "[address]"));
            }
          }
      - path: test/audit.test.js
        content: |
          import assert from "node:assert/strict";
          import test from "node:test";
          import { AuditLog } from "../src/audit.js";

          function recorded(line) {
            const log = new AuditLog();
            log.record(line);
            return log.lines[0];
          }

          test("masks an address", () => assert.equal(recorded("invited ops@shop.example"), "invited [address]"));

  - message: Mask both people in a logged invite
    author_date: 2026-08-03T15:59:00Z
    files:
      - path: src/audit.js
        content: |
          import { ADDRESS } from "./patterns.js";

          export class AuditLog {
            lines = [];

            record(line) {
              this.lines.push(line.replace(new RegExp(ADDRESS, "g"), "[address]"));
            }
          }
      - path: test/audit.test.js
        content: |
          import assert from "node:assert/strict";
          import test from "node:test";
          import { AuditLog } from "../src/audit.js";

          function recorded(line) {
            const log = new AuditLog();
            log.record(line);
            return log.lines[0];
          }

          test("masks an address", () => assert.equal(recorded("invited ops@shop.example"), "invited [address]"));

          test("masks several addresses", () => {
            assert.equal(recorded("ops@shop.example invited qa@shop.example"), "[address] invited [address]");
          });

  - message: Stop compiling a pattern for every logged line
    author_date: 2026-08-05T13:55:00Z
    files:
      - path: src/patterns.js
        content: |
          export const ADDRESS = /[\w.+-]+@[\w-]+(?:\.[\w-]+)+/g;
          export const SEPARATORS = /[,;\n]/;
      - path: src/audit.js
        content: |
          import { ADDRESS } from "./patterns.js";

          export class AuditLog {
            lines = [];

            record(line) {
              this.lines.push(line.replace(ADDRESS, "[address]"));
            }
          }

  - message: Invite each address only once
    author_date: 2026-08-10T15:44:00Z
    files:
      - path: src/invites.js
        content: |
          import { SEPARATORS } from "./patterns.js";
          import { isAddress } from "./validate.js";

          export function invite(typed) {
            const result = { invited: [], invalid: [] };
            const entries = typed.split(SEPARATORS).map((entry) => entry.trim().toLowerCase());
            for (const entry of new Set(entries.filter(Boolean))) {
              result[isAddress(entry) ? "invited" : "invalid"].push(entry);
            }
            return result;
          }
      - path: test/invites.test.js
        content: |
          import assert from "node:assert/strict";
          import test from "node:test";
          import { invite } from "../src/invites.js";

          test("sorts good from bad", () => {
            assert.deepEqual(invite("sales@shop.example; sales@shop, "), {
              invited: ["sales@shop.example"],
              invalid: ["sales@shop"],
            });
          });

          test("refuses spaces", () => assert.deepEqual(invite("the team@shop.example").invited, []));

          test("ignores repeats", () => {
            assert.deepEqual(invite("QA@shop.example, qa@shop.example"), { invited: ["qa@shop.example"], invalid: [] });
          });

  - message: Cap the length of the audit log
    author_date: 2026-08-12T12:23:00Z
    files:
      - path: src/audit.js
        content: |
          import { ADDRESS } from "./patterns.js";

          const MOST_LINES = 1000;

          export class AuditLog {
            lines = [];

            record(line) {
              this.lines.push(line.replace(ADDRESS, "[address]"));
              if (this.lines.length > MOST_LINES) this.lines.shift();
            }
          }
