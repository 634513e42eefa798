// Tours the everything server with the official TypeScript client, and prints a line for each step.
// Usage: node client.mjs SDK URL, or node client.mjs SDK PROGRAM ARGS...
import { pathToFileURL } from "node:url";

const [sdk, command, ...args] = process.argv.slice(2);
const load = (path) => import(pathToFileURL(`${sdk}/dist/esm/${path}.js`));
const { Client } = await load("client/index");
const { StdioClientTransport } = await load("client/stdio");
const { StreamableHTTPClientTransport } = await load("client/streamableHttp");
const types = await load("types");

const capabilities = { roots: {}, sampling: {}, elicitation: { form: {}, url: {} }, tasks: {} };
const client = new Client({ name: "tour", version: "1" }, { capabilities });
let askedForRoots;
const rootsAsked = new Promise((resolve) => (askedForRoots = resolve));
client.setRequestHandler(types.ListRootsRequestSchema, () => {
  askedForRoots("asked");
  return { roots: [{ uri: "file:///a/project", name: "project" }] };
});
client.setRequestHandler(types.CreateMessageRequestSchema, () => ({
  model: "scripted", role: "assistant", content: { type: "text", text: "sampled" },
}));
client.setRequestHandler(types.ElicitRequestSchema, () => ({ action: "decline" }));
await client.connect(command.startsWith("http:")
  ? new StreamableHTTPClientTransport(new URL(command))
  : new StdioClientTransport({ command, args, env: process.env }));

async function step(name, work) {
  const outcome = await work().catch((error) => ({ threw: error.message, data: error.data }));
  // Ids and times differ from run to run, and a redacted result has its members in order.
  const sorted = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  console.log(name, JSON.stringify(outcome, sorted).replace(/[0-9a-f]{8}-?[0-9a-f-]{24,27}/g, "ID"));
}
const call = (name, input = {}, options) => step(name, () => client.callTool({ name, arguments: input }, undefined, options));

await step("roots", () => rootsAsked); // over HTTP this comes on the server's own stream
await step("tools", () => client.listTools());
await call("echo", { message: "héllo\nthere" });
await call("get-sum", { a: 2, b: "three" });
await call("get-tiny-image");
await call("get-structured-content", { location: "Chicago" });
await call("get-annotated-message", { messageType: "error", includeImage: true });
await call("trigger-sampling-request", { prompt: "hello" });
await call("trigger-elicitation-request");
await call("trigger-url-elicitation", { url: "https://example.com/in?access_token=" + "q7Zt3K".repeat(5), errorPath: true });
await call("get-roots-list");
let progressed = false;
await call("trigger-long-running-operation", { duration: 0.6, steps: 3 }, { onprogress: () => (progressed = true) });
await step("progress", async () => progressed);
await step("prompt", () => client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } }));
await step("resource", async () => client.readResource({ uri: (await client.listResources()).resources[0].uri }));
await step("task", async () => {
  const request = { name: "simulate-research-query", arguments: { topic: "tides" } };
  for await (const message of client.experimental.tasks.callToolStream(request, undefined, { task: { ttl: 60000 } })) {
    if (message.type === "error") throw message.error;
    if (message.type === "result") return message.result.content;
  }
});
await client.close();
