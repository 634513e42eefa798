// Serves the everything server over Streamable HTTP on loopback, and prints its address.
// Its own launcher listens on every interface. Usage: node everything-http.mjs SDK SERVER
import { randomUUID } from "node:crypto";
import http from "node:http";
import { pathToFileURL } from "node:url";

const [sdk, server] = process.argv.slice(2);
const load = (path) => import(pathToFileURL(path));
const { StreamableHTTPServerTransport } = await load(`${sdk}/dist/esm/server/streamableHttp.js`);
const { createServer } = await load(`${server}/dist/server/index.js`);

const sessions = new Map();
const listener = http.createServer(async (request, response) => {
  let transport = sessions.get(request.headers["mcp-session-id"]);
  if (!transport) {
    transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    await createServer().server.connect(transport);
  }
  await transport.handleRequest(request, response);
});
listener.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
