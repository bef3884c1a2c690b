import assert from "node:assert/strict";
import test from "node:test";
import { AuditLog } from "../src/audit.js";
import { invite } from "../src/invites.js";

const TEAM = ["support@shop.example", "qa@shop.example", "ops@shop.example", "hr@shop.example"];

test("accepts every valid address in a list", () => {
  assert.deepEqual(invite(TEAM.join(", ")), { invited: TEAM, invalid: [] });
});

test("accepts the same address every time", () => {
  for (let turn = 0; turn < 4; turn++) assert.deepEqual(invite(TEAM[0]).invited, [TEAM[0]]);
});

test("refuses invalid addresses among valid ones", () => {
  assert.deepEqual(invite(`${TEAM[0]}, qa@shop, ${TEAM[1]}, ${TEAM[2]}, nobody`).invalid, ["qa@shop", "nobody"]);
});

test("masks every address in a line", () => {
  const log = new AuditLog();
  log.record(TEAM.join(" "));
  assert.deepEqual(log.lines, ["[address] [address] [address] [address]"]);
  assert.deepEqual(invite(TEAM.join(";")).invalid, []);
});
