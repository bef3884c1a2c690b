import assert from "node:assert/strict";
import test from "node:test";
import { updateFor } from "../src/updates.js";

test("offers the highest release", () => {
  assert.equal(updateFor("2.9.0", ["2.10.0", "2.9.4"]), "2.10.0");
  assert.equal(updateFor("9.0.0", ["9.1.0", "10.0.0"]), "10.0.0");
  assert.equal(updateFor("1.0.2", ["1.0.11", "1.0.9"]), "1.0.11");
});

test("never offers a lower release", () => {
  assert.equal(updateFor("2.10.0", ["2.9.4", "2.10.0"]), null);
});

test("orders betas by their number", () => {
  const betas = ["3.0.0-beta.9", "3.0.0-beta.10", "3.0.0-beta.0"];
  assert.equal(updateFor("3.0.0-beta.2", betas, "beta"), "3.0.0-beta.10");
  assert.equal(updateFor("3.0.0-beta.0", ["3.0.0", ...betas], "beta"), "3.0.0");
  assert.equal(updateFor("2.10.0", ["2.10.0", ...betas]), null);
});
