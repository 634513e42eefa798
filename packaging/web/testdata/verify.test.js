import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { test } from "node:test";
import { verify } from "@chit/chit";

process.chdir(process.env.SPEC);
const receipt = readFileSync("examples/receipt.json", "utf8");
const { motebit_id: id, public_key: key } = JSON.parse(receipt);
const statusOf = async (...args) => (await verify(...args)).status;

test("the results are the command line's", async () => {
  const at = new Date("2026-03-01T00:00:01Z");
  for (const folder of ["examples", "vectors"]) {
    const files = readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`).filter((path) => statSync(path).isFile())
      .map((path) => ({ path, content: readFileSync(path) })).filter(({ content }) => !content.includes("SQLite format 3"));
    const paths = new Set(files.map(({ path }) => path));
    const { stdout, status } = spawnSync(process.env.CHIT_VERIFY, ["--json", "--at", at.toISOString(), folder], { maxBuffer: 2 ** 28 });
    const expected = stdout.toString().trim().split("\n").map((line) => JSON.parse(line))
      .filter(({ source }) => paths.has(source) || statSync(source).isDirectory());
    const outcome = await verify(files, { at });
    assert.equal(outcome.status, ["verified", "invalid", "unjudged", "unproven"][status]);
    assert.deepEqual(outcome.results, expected);
  }
});

test("calls at once each get their own answer", async () => {
  const jwks = JSON.stringify({ keys: [{ kty: "OKP", crv: "Ed25519", x: Buffer.from(key, "hex").toString("base64url") }] });
  const statuses = await Promise.all([
    statusOf(receipt, { signer: id, keys: [key] }),
    statusOf(receipt.replace("Summary", "Nothing")),
    statusOf(Buffer.from(`\ufeff${receipt}`, "utf16le"), { keyFiles: [jwks] }),
    statusOf(receipt, { signer: "someone-else" }),
    statusOf("hello"),
    statusOf(""),
    statusOf([]),
  ]);
  assert.deepEqual(statuses, ["verified", "invalid", "verified", "invalid", "unjudged", "invalid", "invalid"]);
  assert.equal(globalThis.Go, undefined);
});

test("nothing that would drop a check is accepted", async () => {
  for (const options of [{ signr: id }, { signer: "" }, { signer: undefined }, { keys: [] }, { keys: key }, { at: new Date(NaN) }]) {
    await assert.rejects(verify(receipt, options), new RegExp(Object.keys(options)[0]));
  }
  await assert.rejects(verify(receipt, new Map([["signer", "someone-else"]])), /plain object/);
  await assert.rejects(verify(JSON.parse(receipt)), /as it was received/);
  await assert.rejects(verify([{ path: "../a", content: receipt }]), /relative path/);
  await assert.rejects(verify([{ path: "a", content: "" }, { path: "a/b", content: receipt }]), /both a file and a folder/);
  await assert.rejects(verify([{ path: "a", content: "" }, { path: "a", content: receipt }]), /two files/);
  assert.equal(await statusOf(receipt), "verified");
});
