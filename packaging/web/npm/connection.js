// The daemon's wire: spec/openapi.yaml in chit's repository describes it.
import { createPublicKey, verify } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { isIP } from "node:net";
import tls from "node:tls";

const maxReply = 33 * 2 ** 20; // a proof may hold a whole policy

// parseAddress takes what chit's --daemon does.
export function parseAddress(address, ca) {
  if (address.startsWith("https://")) {
    const url = new URL(address), host = url.hostname.replace(/^\[|\]$/g, "");
    if (url.href !== `${url.origin}/`) throw new TypeError("the address of a daemon on another machine is https://HOST:PORT, and no more");
    const servername = isIP(host) ? undefined : host;
    return { host: url.host, socket: { host, port: Number(url.port || 443), servername, ca, rejectUnauthorized: true } };
  }
  if (ca !== undefined) throw new TypeError("only a daemon at an https:// address has a certificate");
  // On this machine the certificate is a throwaway, and the proof says who is there.
  const local = (where) => ({ host: "localhost", socket: { ...where, rejectUnauthorized: false } });
  if (/^unix:./.test(address)) return local({ path: address.slice("unix:".length) });
  if (/[/\\]/.test(address) && !address.includes("://")) return local({ path: address });
  const [, v4, v6, port] = /^(?:http:\/\/)?(?:(?:localhost|(127\.[\d.]+)|\[(::1)\])?:)?(\d+)\/?$/i.exec(address) ?? [];
  const host = v4 ?? v6 ?? "127.0.0.1";
  if (port !== undefined && isIP(host)) return local({ host, port: Number(port) });
  throw new TypeError("the daemon's address is a socket's path such as ./gate.sock, 127.0.0.1:PORT or https://HOST:PORT");
}

export function parseToken(text) {
  try {
    const [, encoded, signature] = /^([\w-]+)\.([\w-]+)$/.exec(text);
    const payload = Buffer.from(encoded, "base64url"), { aud, mid } = JSON.parse(payload);
    if (typeof aud === "string" && typeof mid === "string") return { text, payload, signature, aud, mid };
  } catch {
    // The cause could quote the token.
  }
  throw new TypeError("the token must be the text of a file that `chit daemon token` wrote");
}

function isSigned(message, signature, hexKey) {
  const x = Buffer.from(hexKey, "hex").toString("base64url");
  const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
  return verify(null, Buffer.from(message), key, Buffer.from(signature, "base64url"));
}

// proves reports whether the token's signer appointed the key that has signed this very connection.
function proves(proof, token, socket) {
  const appointed = JSON.parse(proof.appointment);
  const binding = socket.exportKeyingMaterial(32, "EXPORTER-Channel-Binding", Buffer.alloc(0)).toString("hex");
  return appointed.spec === "chit/appointment@1" &&
    appointed.motebit_id === token.mid &&
    `${token.aud}/`.startsWith(`${appointed.log}/daemon/`) &&
    isSigned(token.payload, token.signature, appointed.public_key) &&
    isSigned(proof.appointment, proof.appointment_signature, appointed.public_key) &&
    isSigned(`chit/daemon-proof@1 ${binding}`, proof.signature, appointed.agent_keys.at(-1));
}

// exchange makes one request on the socket, and on no other.
async function exchange(socket, options, body) {
  const request = http.request({ ...options, createConnection: () => socket });
  request.on("error", () => {}); // a later error reaches the response too
  request.end(body);
  const [response] = await once(request, "response");
  const chunks = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > maxReply) throw new Error("its reply is too large");
    chunks.push(chunk);
  }
  return { status: response.statusCode, text: Buffer.concat(chunks).toString() };
}

// demandProof repeats nothing that the other end wrote, since an error may reach the model.
async function demandProof(socket, host, token, signal) {
  try {
    const path = `/v1/proof?audience=${encodeURIComponent(token.aud)}`;
    const { status, text } = await exchange(socket, { path, signal, headers: { host, connection: "keep-alive" } });
    if (status === 200 && proves(JSON.parse(text), token, socket)) return;
  } catch {
    // A malformed proof is no proof.
  }
  throw new Error("it did not prove to be this token's daemon, and was not sent the token");
}

// send opens a connection, has the daemon prove itself on it, and only then makes the request.
export async function send({ address, token, timeout }, method, path, body) {
  const signal = AbortSignal.timeout(timeout);
  const socket = tls.connect({ ...address.socket, minVersion: "TLSv1.3" });
  socket.on("error", () => {}); // each step below reports its own
  try {
    await once(socket, "secureConnect", { signal }).catch((error) => {
      throw new Error(`there is no connection (${error.code}); check that \`chit daemon\` is running there`);
    });
    await demandProof(socket, address.host, token, signal);
    const headers = { host: address.host, authorization: `Bearer ${token.text}`, "content-type": "application/json" };
    return await exchange(socket, { method, path, signal, headers }, body);
  } finally {
    socket.destroy();
  }
}
