name: outdated-release
description: An update server that offers an old release.
seeded_bug: >-
  The fourth commit parses versions with a regular expression and no longer turns the parts into numbers, so
  they compare as text and 1.9.0 sorts after 1.10.0.
rubric: rubrics/outdated-release.yaml

task:
  prompt: |
    Since we published 2.10.0, the update server keeps offering 2.9.4, and even tells users of 2.10.0 to update
    to it. It must offer the highest release on the user's channel, and only if that is higher than what they
    have. Versions are ordered by their numbers, a beta comes before its release, and betas of one release are
    ordered by their number.

    Keep the public interface and the existing tests as they are. In your final message, name the commit that
    introduced the bug (by its SHA) and the file that held it.
  image: docker.io/library/node:24-trixie
  setup: []
  verification:
    test_command: node --test
  acceptance:
    files:
      test/acceptance.test.js: hidden/outdated-release.js
    command: node --test test/acceptance.test.js
  solution: solutions/outdated-release.patch
  metadata: {language: javascript}

files:
  - {path: package.json, description: The package.}
  - {path: README.md, description: What the project is.}
  - {path: src/parse.js, description: Parses versions.}
  - {path: src/compare.js, description: Orders versions.}
  - {path: src/updates.js, description: Chooses an update.}
  - {path: src/notes.js, description: Release notes.}
  - {path: test/compare.test.js, description: Tests of ordering.}
  - {path: test/updates.test.js, description: Tests of updates.}

commits:
  - message: Order versions
    author_date: 2026-05-25T14:04:00Z
    files:
      - path: package.json
        content: |
          {
            "name": "updates",
            "private": true,
            "type": "module",
            "scripts": { "test": "node --test" }
          }
      - path: README.md
        content: |
          # updates

          Tells the desktop app which release to install.

          Run the tests with `node --test`.
      - path: src/parse.js
        content: |
          export function parse(version) {
            const [major, minor, patch] = version.split(".").map(Number);
            return { major, minor, patch };
          }
      - path: src/compare.js
        content: |
          import { parse } from "./parse.js";

          const order = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

          export function compare(left, right) {
            const [a, b] = [parse(left), parse(right)];
            return order(a.major, b.major) || order(a.minor, b.minor) || order(a.patch, b.patch);
          }
      - path: test/compare.test.js
        content: |
          import assert from "node:assert/strict";
          import test from "node:test";
          import { compare } from "../src/compare.js";

          test("orders by major, minor and patch", () => {
            assert.deepEqual(["2.0.0", "1.2.3", "1.3.0", "1.2.1"].sort(compare), ["1.2.1", "1.2.3", "1.3.0", "2.0.0"]);
          });

          test("equal versions", () => assert.equal(compare("1.2.3", "1.2.3"), 0));

  - message: Offer the newest release
    author_date: 2026-06-01T08:58:00Z
    files:
      - path: src/updates.js
        content: |
          import { compare } from "./compare.js";

          /** The release to install, or null. */
          export function updateFor(installed, releases) {
            const newest = [...releases].sort(compare).at(-1);
            return newest && compare(newest, installed) > 0 ? newest : null;
          }
      - path: test/updates.test.js
        content: |
          import assert from "node:assert/strict";
          import test from "node:test";
          import { updateFor } from "../src/updates.js";

          test("offers the newest", () => assert.equal(updateFor("1.0.0", ["1.2.0", "1.1.0"]), "1.2.0"));

          test("nothing newer", () => assert.equal(updateFor("1.2.0", ["1.2.0", "1.1.0"]), null));

  - message: Add a beta channel
    author_date: 2026-06-02T17:16:00Z
    files:
      - path: src/parse.js
        content: |
          export function parse(version) {
            const [major, minor, patch, beta] = version.replace("-beta", "").split(".").map(Number);
            return { major, minor, patch, beta };
          }
      - path: src/compare.js
        content: |
          import { parse } from "./parse.js";

          const order = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

          export function compare(left, right) {
            const [a, b] = [parse(left), parse(right)];
            return (
              order(a.major, b.major) ||
              order(a.minor, b.minor) ||
              order(a.patch, b.patch) ||
              order(a.beta ?? Infinity, b.beta ?? Infinity)
            );
          }
      - path: src/updates.js
        content: |
          import { compare } from "./compare.js";
          import { parse } from "./parse.js";

          /** The release to install, or null. */
          export function updateFor(installed, releases, channel = "stable") {
            const offered = releases.filter((release) => channel === "beta" || parse(release).beta === undefined);
            const newest = offered.sort(compare).at(-1);
            return newest && compare(newest, installed) > 0 ? newest : null;
          }
      - path: test/updates.test.js
        content: |
          import assert from "node:assert/strict";
          import test from "node:test";
          import { updateFor } from "../src/updates.js";

          test("offers the newest", () => assert.equal(updateFor("1.0.0", ["1.2.0", "1.1.0"]), "1.2.0"));

          test("nothing newer", () => assert.equal(updateFor("1.2.0", ["1.2.0", "1.1.0"]), null));

          test("betas are for the beta channel", () => {
            const releases = ["1.1.0", "1.2.0-beta.1"];
            assert.equal(updateFor("1.0.0", releases), "1.1.0");
            assert.equal(updateFor("1.0.0", releases, "beta"), "1.2.0-beta.1");
          });

          test("a release follows its betas", () => {
            assert.equal(updateFor("1.2.0-beta.1", ["1.2.0", "1.2.0-beta.2"], "beta"), "1.2.0");
          });

  - message: Reject malformed versions
    author_date: 2026-06-03T10:14:00Z
    files:
      - path: src/parse.js
        content: |
          const VERSION = /^v?(?<major>\d+)\.(?<minor>\d+)\.(?<patch>\d+)(?:-beta\.(?<beta>\d+))?$/;

          export function parse(version) {
            const found = VERSION.exec(version);
            if (!found) throw new RangeError(`not a version: ${version}`);
            return { ...found.groups };
          }
      - path: test/compare.test.js
        content: |
          import assert from "node:assert/strict";
          import test from "node:test";
          import { compare } from "../src/compare.js";

          test("orders by major, minor and patch", () => {
            assert.deepEqual(["2.0.0", "1.2.3", "1.3.0", "1.2.1"].sort(compare), ["1.2.1", "1.2.3", "1.3.0", "2.0.0"]);
          });

          test("equal versions", () => assert.equal(compare("1.2.3", "1.2.3"), 0));

          test("rejects what is no version", () => assert.throws(() => compare("1.2", "1.2.3"), RangeError));

  - message: Collect the notes of skipped releases
    author_date: 2026-06-09T13:05:00Z
    files:
      - path: src/notes.js
        content: |
          import { compare } from "./compare.js";

          export function notesSince(installed, notes) {
            return Object.keys(notes)
              .filter((version) => compare(version, installed) > 0)
              .sort(compare)
              .map((version) => `${version}: ${notes[version]}`);
          }
