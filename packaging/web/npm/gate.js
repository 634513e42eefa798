import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { parseAddress, parseToken, send } from "./connection.js";

const pollEvery = 400;
const rateRetries = 3;

export class DeniedError extends Error {
  name = "DeniedError";
  constructor(answer) {
    super(`chit did not allow the call: ${answer.message ?? answer.reason}`);
    this.answer = answer;
  }
}

export class UnrecordedError extends Error {
  name = "UnrecordedError";
  constructor(answer, cause) {
    super(`the tool ran, but its result could not be recorded: ${cause.message}`, { cause });
    this.answer = answer;
  }
}

// failure is the answer when the gate gave none.
const failure = (error) => ({ decision: "deny", reason: "client_error", message: error.message });

function refuseUnknown(rest) {
  for (const name of Object.keys(rest)) throw new TypeError(`there is no option "${name}"`);
}

// copy gives a request as the daemon will see it, out of reach of later changes.
const copy = (request) => JSON.parse(JSON.stringify(request));

export class Gate {
  #daemon; // private, so that printing a Gate does not print its token

  constructor({ address, token, ca, timeout = 30_000, ...rest }) {
    refuseUnknown(rest);
    if (typeof address !== "string" || typeof token !== "string") throw new TypeError("the address and the token must be strings");
    if (!Number.isInteger(timeout) || timeout <= 0) throw new TypeError("the timeout must be a number of milliseconds");
    this.#daemon = { address: parseAddress(address.trim(), ca), token: parseToken(token.trim()), timeout };
  }

  // #call gives the text of a reply with status 200, which is JSON.
  async #call(method, path, value) {
    const body = JSON.stringify(value);
    try {
      let reply = await send(this.#daemon, method, path, body);
      for (let i = 0; i < rateRetries && reply.status === 429; i++) {
        await sleep(1000);
        reply = await send(this.#daemon, method, path, body);
      }
      const parsed = JSON.parse(reply.text);
      if (reply.status !== 200) throw new Error(`it refused with status ${reply.status}: ${parsed?.message}`);
      return reply.text;
    } catch (error) {
      throw new Error(`asking the daemon failed: ${error.message}`);
    }
  }

  async decide(request) {
    try {
      const id = request.id ?? "";
      const answer = JSON.parse(await this.#call("POST", "/v1/decide", request));
      const known = ["allow", "ask", "deny"].includes(answer?.decision);
      if (known && (answer.id ?? "") === id && Number.isInteger(answer.index) && answer.index > 0) return answer;
      throw new Error("the daemon's reply is not an answer to this request");
    } catch (error) {
      return failure(error);
    }
  }

  async wait(request, answer, { signal, ...rest } = {}) {
    refuseUnknown(rest);
    if (answer.decision !== "ask") return answer;
    try {
      const asked = copy(request), path = `/v1/waiting?approval=${encodeURIComponent(answer.approval)}`;
      for (;;) {
        await sleep(pollEvery, null, { signal });
        const calls = JSON.parse(await this.#call("GET", path));
        if (!Array.isArray(calls)) throw new Error("the daemon's reply is not a list of calls");
        signal?.throwIfAborted();
        // Asking may use the approval up, so the signal does not cut it short.
        if (calls.length === 0) return await this.decide(asked);
      }
    } catch (error) {
      return signal?.aborted ? answer : failure(error);
    }
  }

  async record(outcome) {
    const receipt = await this.#call("POST", "/v1/record", outcome);
    if (typeof JSON.parse(receipt)?.signature !== "string") throw new Error("the daemon's reply is not a receipt");
    return receipt;
  }

  async screen(request, result) {
    if (result === undefined) return result;
    const sent = copy(result);
    const screened = JSON.parse(await this.#call("POST", "/v1/screen", { request, result: sent }));
    return isDeepStrictEqual(screened, sent) ? result : screened;
  }

  async run(request, tool, { wait = true, signal, onAsk, ...rest } = {}) {
    refuseUnknown(rest);
    if (typeof tool !== "function") throw new TypeError("the tool must be a function");
    signal?.throwIfAborted();
    let asked;
    try {
      asked = copy(request);
    } catch (error) {
      throw new DeniedError(failure(error));
    }
    let answer = await this.decide(asked);
    if (answer.decision === "ask" && wait) {
      await onAsk?.({ ...answer });
      answer = await this.wait(asked, answer, { signal });
    }
    if (answer.decision !== "allow") throw new DeniedError(answer);
    return this.#act(asked, answer, tool);
  }

  async #act(request, answer, tool) {
    let result;
    try {
      result = await tool(copy(request.args ?? {}));
    } catch (error) {
      // The tool's error matters more than a failure to record it, which leaves the call with no outcome in the log.
      await this.record({ index: answer.index, status: "failed" }).catch(() => {});
      throw error;
    }
    try {
      result = await this.screen(request, result);
      return { result, answer, receipt: await this.record({ index: answer.index, result }) };
    } catch (error) {
      throw new UnrecordedError(answer, error);
    }
  }
}
