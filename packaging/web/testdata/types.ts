import { DeniedError, Gate, verify, type Answer, type Status } from "@chit/chit";

const gate = new Gate({ address: "./gate.sock", token: "", timeout: 1000 });

try {
  const request = { tool: "search", args: { query: "socks" } };
  const { result, receipt } = await gate.run(request, async (args) => args.query.length, { signal: AbortSignal.timeout(1000) });
  const length: number = result;
  const status: Status = (await verify([{ path: "receipt.json", content: receipt }], { keys: ["key"], at: new Date() })).status;
  const answer: Answer = await gate.wait(request, await gate.decide(request));
  await gate.record({ index: answer.index, result: await gate.screen(request, { length, status }) });
} catch (error) {
  if (error instanceof DeniedError) console.log(error.answer.reason.toUpperCase());
}

// @ts-expect-error: evidence is not parsed first
await verify({ signature: "" });
// @ts-expect-error: there is no such option
await verify("", { signr: "" });
// @ts-expect-error: the tool gets the request's arguments
await gate.run({ tool: "search", args: { query: "socks" } }, (args) => args.other);
// @ts-expect-error: there is no such decision
(await gate.decide({ tool: "search" })).decision === "allowed";
