"""Gate a tool with `chit daemon`: ask, wait for an approval, act, and record. Standard library only.

    python3 gated_tool.py /run/chit/gate.sock bot.token

Python's library cannot check the daemon's proof, so keep the socket in a folder
that only the daemon's user can write to. spec/openapi.yaml describes the API.
"""

import http.client
import json
import socket
import sys
import time


class NotAllowed(Exception):
    """The tool did not run."""


class Gate:
    def __init__(self, socket_path, token_file):
        self._path = socket_path
        with open(token_file, encoding="utf-8-sig") as f:
            self._token = f.read().strip()

    def _request(self, method, path, body=None):
        connection = http.client.HTTPConnection("localhost")
        connection.sock = socket.socket(socket.AF_UNIX)
        try:
            connection.sock.settimeout(60)
            connection.sock.connect(self._path)
            text = None if body is None else json.dumps(body, allow_nan=False).encode()
            connection.request(method, path, text, {"Authorization": "Bearer " + self._token})
            response = connection.getresponse()
            reply = json.load(response)
        finally:
            connection.close()
        if response.status != 200:
            raise OSError(f"the daemon says: {reply['message']}")
        return reply

    def decide(self, request, wait):
        """Give the gate's answer, after waiting up to `wait` seconds for an approver."""
        answer = self._request("POST", "/v1/decide", request)
        deadline = time.monotonic() + wait
        while answer["decision"] == "ask" and time.monotonic() < deadline:
            time.sleep(0.2)
            if not self._request("GET", "/v1/waiting?approval=" + answer["approval"]):
                return self._request("POST", "/v1/decide", request)
        return answer

    def call(self, tool, function, args, wait=300):
        """Run function(**args) if the gate allows it, and give its result and the signed receipt."""
        answer = self.decide({"tool": tool, "args": args}, wait)
        if answer["decision"] != "allow":
            raise NotAllowed(answer["message"])
        try:
            result = function(**args)
        except Exception as error:
            self._request("POST", "/v1/record", {"index": answer["index"], "status": "failed", "result": str(error)})
            raise
        return result, self._request("POST", "/v1/record", {"index": answer["index"], "result": result})


def write(name, text):
    with open(name, "w", encoding="utf-8") as f:
        return {"characters": f.write(text)}


if __name__ == "__main__":
    try:
        _, receipt = Gate(*sys.argv[1:3]).call("write", write, {"name": "note.txt", "text": "hello"})
    except NotAllowed as refusal:
        sys.exit(f"not allowed: {refusal}")
    print(json.dumps(receipt))
