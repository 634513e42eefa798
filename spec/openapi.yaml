openapi: 3.1.0
info:
  title: chit daemon
  version: "1"
  license: {name: Apache-2.0, identifier: Apache-2.0}
  description: |
    The gate, over HTTP/1.1. A Unix socket or a loopback port takes it both plain and inside TLS 1.3;
    with `--tls-cert` there is only TLS. Act only on status 200 with
    `"decision":"allow"`; anything else denies. An answer is signed and on disk before it is sent.

    Without `--tls-cert` the Host header must be `localhost` or a loopback address. A request from a web page is
    refused. A body is at most 16 MiB and 64 KiB. Unknown and repeated member names are refused.
    Times are Unix milliseconds.
servers:
  - url: http://localhost
    description: Over the daemon's socket.
security:
  - token: []
paths:
  /v1/proof:
    get:
      operationId: proof
      summary: Have the daemon prove itself, before it is given a token
      security: []
      description: |
        Do this first on every connection, and send the token on no connection that has not passed.

        1. Connect with TLS 1.3, on a Unix socket or a loopback port too. There the certificate is a
           throwaway, so do not check it. For an `https://` address, check it as usual.
        2. A token is `PAYLOAD.SIGNATURE`, both base64url. Ask this route with the payload's `aud`.
        3. Parse `appointment` as JSON. Its `spec` must be `chit/appointment@1`,
           and its `motebit_id` must be the token's `mid`. The token's `aud` must be its `log` followed
           by `/daemon`, or start with its `log` followed by `/daemon/`.
        4. Under its `public_key`, which is the owner's, verify the token's signature over the decoded
           payload, and `appointment_signature` over the UTF-8 of `appointment`.
        5. Export 32 bytes of keying material from the connection, with the label `EXPORTER-Channel-Binding`
           and an empty context (RFC 9266). Under the last of its `agent_keys`, verify `signature` over
           the text `chit/daemon-proof@1 `, which ends in a space, followed by those bytes in lower-case hex.

        Keys are Ed25519 in hex, and signatures are base64url with no padding. Believe no text from a peer that has not passed.
      parameters:
        - {name: audience, in: query, required: true, description: The token's `aud`., schema: {type: string}}
      responses:
        "200":
          description: The proof. A connection with no TLS gets 400, and another log's audience 401.
          content: {application/json: {schema: {$ref: "#/components/schemas/Proof"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/decide:
    post:
      operationId: decide
      summary: Decide one call, and record the decision
      description: A sender that the policy does not admit gets a recorded denial, `sender_refused`, or 403 if it asks often or at length.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}
      responses:
        "200":
          description: The decision, whichever it is.
          content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/batch:
    post:
      operationId: batch
      summary: Decide several calls in order
      description: |
        Each request counts against the sender's rate. If that runs out, the reply is shorter than
        the batch: the requests past its end were not decided, and may be sent again.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: array, minItems: 1, maxItems: 512, items: {$ref: "#/components/schemas/Request"}}
      responses:
        "200":
          description: One result for each request that was taken, in order.
          content: {application/json: {schema: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Result"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/record:
    post:
      operationId: record
      summary: Record what came of one of this sender's allowed calls
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Outcome"}}}
      responses:
        "200":
          description: A signed Motebit tool-invocation receipt, which `chit verify` checks.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/screen:
    post:
      operationId: screen
      summary: Take out of a call's result what a search or git has shown of denied files
      description: Nothing is recorded. Pass the result of a search or a command line through this before the model gets it.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Screening"}}}
      responses:
        "200":
          description: The result, less those lines.
          content: {application/json: {schema: {}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/waiting:
    get:
      operationId: waiting
      summary: List this sender's calls that the owner has yet to answer
      description: Once a call has left the list, send the same request again to learn the answer.
      parameters:
        - {name: approval, in: query, description: List only this call., schema: {type: string}}
      responses:
        "200":
          description: The calls, oldest first.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/WaitingCall"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/stands:
    get:
      operationId: stands
      summary: Whether an allowed call that has no outcome yet may take a further step
      description: It may not after a seal, while the gate is disarmed, once its grant is revoked, or if its session has become too sensitive.
      parameters:
        - {name: index, in: query, required: true, description: Of the entry that allowed it., schema: {type: integer}}
        - {name: id, in: query, description: "Of the request. If given, it must be the call's.", schema: {type: string}}
      responses:
        "200":
          description: The answer. Nothing is recorded.
          content: {application/json: {schema: {type: boolean}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/disarm:
    post:
      operationId: disarm
      summary: Deny everything above R0_READ, for all senders, until the owner runs `chit arm`
      responses:
        "200":
          description: The log's entry.
          content: {application/json: {schema: {$ref: "#/components/schemas/Entry"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /v1/self:
    get:
      operationId: self
      summary: Say what the token is good for, and where the daemon runs
      responses:
        "200":
          description: The token holds and the gate can decide.
          content: {application/json: {schema: {$ref: "#/components/schemas/Self"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /healthz:
    get:
      operationId: health
      summary: Say whether the gate can decide
      security: []
      responses:
        "200":
          description: It can.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /metrics:
    get:
      operationId: metrics
      summary: Give totals for Prometheus
      description: With `--tls-cert` they are served only at `--monitor`.
      security: []
      responses:
        "200":
          description: The metrics, which name no sender, tool or argument.
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Refusal"}
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: |
        A Motebit auth token from `chit daemon token`, signed by the owner's current key. Its `aud` is
        the log's origin followed by `/daemon`. Its `did` is a URL query with `sender`, and optionally
        `dir` and `host_prompt=true`; a token with any other term is refused. It lasts at most 366 days.
  responses:
    Refusal:
      description: |
        | Status | `error` | Meaning |
        |---|---|---|
        | 400 | `bad-request` | malformed, or an outcome for no open call of this sender's |
        | 401 | `unauthorized` | no token, or one that is refused or revoked |
        | 403 | `sender-refused` | the policy does not admit the sender |
        | 403 | `forbidden-host`, `forbidden-origin` | a web page may have caused the request |
        | 404, 405 | `not-found`, `method-not-allowed` | no such route |
        | 409 | `policy-changed` | a new policy reads `dir` differently; ask again |
        | 413 | `payload-too-large` | the body is over the limit |
        | 429 | `rate-limited` | nothing was done; wait for Retry-After seconds |
        | 503 | `unavailable` | the gate cannot decide; the daemon's output says why |
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Name: {type: string, maxLength: 256, description: At most 256 bytes.}
    Band: {enum: [R0_READ, R1_DRAFT, R2_WRITE, R3_EXECUTE, R4_MONEY]}
    Request:
      type: object
      description: The model chooses `tool` and `args`. The rest must come from the program around it.
      additionalProperties: false
      required: [tool]
      properties:
        id: {$ref: "#/components/schemas/Name"}
        tool: {$ref: "#/components/schemas/Name"}
        args: {type: object}
        session: {$ref: "#/components/schemas/Name"}
        floor: {$ref: "#/components/schemas/Band", description: The least band of the call. It cannot lower one.}
        dir:
          type: string
          description: Where relative paths start. For a rule that allows `.`, it is ignored unless within the token's `dir`.
        prompt: {type: boolean, description: The host can ask a person. Ignored unless the token has `host_prompt`.}
        project: {type: string, description: "What the policy means by `.`, if not `dir`. It must be within the token's `dir`."}
        protect: {type: array, maxItems: 16, items: {type: string}, description: The adapter's own files. They are refused.}
        remote: {type: boolean, description: "The call would run on another machine, so its paths are refused and no command is lowered."}
        unscreened: {type: boolean, description: "The result will not pass through `/v1/screen`, so no search may reach a denied file."}
    Screening:
      type: object
      additionalProperties: false
      required: [request, result]
      properties:
        request: {$ref: "#/components/schemas/Request"}
        result: {}
    Answer:
      type: object
      required: [decision, risk, reason, index]
      properties:
        id: {type: string}
        decision: {enum: [allow, deny, ask]}
        risk: {$ref: "#/components/schemas/Band"}
        reason: {type: string}
        approval: {type: string, description: The approval that is awaited or was used.}
        grant: {type: string, description: The grant that was used.}
        prompt: {type: boolean, description: The host's own prompt may settle this `ask`.}
        sensitivity: {enum: [none, personal, medical, financial, secret]}
        provenance: {type: string, description: "Of a memory, to be stored with it."}
        would: {enum: [ask, deny], description: "What enforcing would have answered, where `mode: observe` allowed the call."}
        rule: {type: string, description: "What in the policy decided. Only `chit policy explain` gives it."}
        index: {type: integer, description: Of the log's entry.}
        message: {type: string}
        evidence: {type: object, description: Comes with an allowed EVM transaction.}
    Result:
      type: object
      minProperties: 1
      maxProperties: 1
      properties:
        answer: {$ref: "#/components/schemas/Answer"}
        failure: {$ref: "#/components/schemas/Error"}
    Outcome:
      type: object
      description: It names its call by `index` or `id`. If `tool`, `args` or `session` is given, it must be the call's.
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/Name"}
        index: {type: integer}
        tool: {$ref: "#/components/schemas/Name"}
        args: {type: object}
        session: {$ref: "#/components/schemas/Name"}
        status: {enum: [completed, failed, denied], default: completed}
        result: {description: Any JSON value.}
    WaitingCall:
      type: object
      required: [approval, index, tool, risk, expires_at]
      properties:
        approval: {type: string}
        index: {type: integer}
        tool: {type: string}
        risk: {$ref: "#/components/schemas/Band"}
        expires_at: {type: integer}
    Entry:
      type: object
      required: [index]
      properties:
        index: {type: integer}
    Self:
      type: object
      required: [sender, expires_at, role, log, policy, uid, home]
      properties:
        sender: {type: string}
        dir: {type: string}
        host_prompt: {type: boolean}
        expires_at: {type: integer}
        role: {enum: [owner, guest, blocked]}
        log: {type: string, description: The origin of the log's checkpoints.}
        policy: {type: integer, description: The number of the policy in force.}
        uid: {type: integer, description: The daemon's user; -1 on Windows.}
        home: {type: string}
        dir_closed: {type: boolean, description: "The daemon cannot read `dir`, and so denies paths in it."}
        tilde: {type: string, description: "The folder that `~` stands for, if the policy uses it."}
        remote: {type: boolean, description: "The daemon serves other machines. Then `uid` is -1 and `home` is empty."}
    Proof:
      type: object
      required: [appointment, appointment_signature, signature]
      properties:
        appointment:
          type: string
          description: The exact JSON by which the owner appoints the agent's key.
        appointment_signature: {type: string, description: The owner's.}
        signature: {type: string, description: "The agent's, over this connection."}
    Health:
      type: object
      required: [status]
      properties:
        status: {const: ok}
    Error:
      type: object
      required: [error, message]
      properties:
        error: {type: string}
        message: {type: string}
