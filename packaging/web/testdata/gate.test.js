import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { inspect } from "node:util";
import { DeniedError, Gate, verify } from "@chit/chit";

const token = readFileSync(process.env.TOKEN_FILE, "utf8");
const gate = new Gate({ address: process.env.ADDRESS, token });
const [chit, ...ownerFlags] = JSON.parse(process.env.OWNER);
const asOwner = (...args) => void execFileSync(chit, [...args, ...ownerFlags], { stdio: "pipe" });
const never = () => assert.fail("the tool ran");
const deniedWith = (decision) => (error) => error instanceof DeniedError && error.answer.decision === decision && error.answer.index > 0;

test("an allowed call runs on the arguments that were decided, and gets a receipt", async () => {
  const request = { tool: "search", id: "first", args: { query: "socks" } };
  const running = gate.run(request, (args) => ({ found: args.query, at: new Date(0) }));
  request.args.query = "secrets";
  const { result, receipt } = await running;
  assert.deepEqual(result, { found: "socks", at: new Date(0) });
  assert.equal((await verify(receipt, { expect: "tool-invocation" })).status, "verified");
});

test("a call waits for the owner", async () => {
  const onAsk = ({ approval }) => void setTimeout(() => asOwner("approve", approval, "--yes"), 600);
  const { result, answer } = await gate.run({ tool: "deploy", args: { build: 1 } }, () => "deployed", { onAsk });
  assert.equal(result, "deployed");
  assert.ok(answer.approval);
});

test("no other call runs", async () => {
  const deploy = (build, options) => gate.run({ tool: "deploy", args: { build } }, never, options);
  await assert.rejects(gate.run({ tool: "drop" }, never), deniedWith("deny"));
  await assert.rejects(deploy(2, { onAsk: ({ approval }) => asOwner("deny", approval) }), deniedWith("deny"));
  await assert.rejects(deploy(3, { wait: false }), deniedWith("ask"));
  const stop = new AbortController();
  await assert.rejects(deploy(4, { signal: stop.signal, onAsk: () => void setTimeout(() => stop.abort(), 600) }), deniedWith("ask"));
  await assert.rejects(gate.run({ tool: "search", arguments: {} }, never), DeniedError);
  await assert.rejects(gate.run({ tool: "search", args: { n: 1n } }, never), DeniedError);
  await assert.rejects(new Gate({ address: `${process.env.ADDRESS}.absent`, token }).run({ tool: "search" }, never), /no connection/);
});

test("a tool's failure is recorded and passed on", async () => {
  await assert.rejects(gate.run({ tool: "search" }, () => Promise.reject(new RangeError("none"))), RangeError);
});

test("the token is not printed, nor sent to another machine without a certificate", () => {
  assert.ok(!inspect(gate, { depth: 9, showHidden: true }).includes(token.slice(0, 20)));
  for (const address of ["example.test:80", "http://example.test:80", "127.0.0.1.example.test:80", "https://example.test/path", ""]) {
    assert.throws(() => new Gate({ address, token }), TypeError);
  }
});
