max_risk_auto: R1_DRAFT
deny_above: R4_MONEY
presets: [coding]
retention_days: {none: 36500}
senders: {bot: guest}
commands: {go test: R1_DRAFT, git push --force: deny}
tools:
  search: {risk: R0_READ}
  chart: {risk: R0_READ, sensitivity: medical}
  look_up: {risk: R0_READ, subject: customer}
  page: {risk: R1_DRAFT, rate: 1/1h}
  send_email:
    risk: R1_DRAFT
    require: [{arg: to, emails: [acme.example]}]
    only: [to, body]
  run_sql:
    risk: R3_EXECUTE
    cases:
      - {when: [{arg: query, matches: '(?is)\s*select\s[^;]*'}], risk: R0_READ}
      - {when: [{arg: query, contains: '(?i)\bdrop\b'}], deny: true}
  refund: {risk: R4_MONEY, amount: {arg: cents, unit: cents}, subject: customer, limits: {per_call: $500}}
  credit: {risk: R4_MONEY, amount: {arg: dollars, unit: dollars}, limits: {per_day: $50}}
evm:
  chains:
    - id: 1
      destinations: [0x1111111111111111111111111111111111111111]
      selectors: [0x]
      recipients: [0x1111111111111111111111111111111111111111]
      value: {per_tx: 1000, per_day: 1500}
      gas: {per_tx: 30000, per_day: 90000}
      fees: {per_tx: 300000, per_day: 900000}
quorum:
  threshold: 1
  approvers:
    owner: ed843c69d3d834ac4f2a2ea3ac9586891076205600f6adeb85d73a2512d42a37
  console:
    origin: http://localhost:42973
    key: age1jrh9lz3smsnx0p2cjzhuz675pmw0fwzjaerhguka9lhxq8glny8sel47au
  passkeys:
    ana:
      key: BEEOFZuJRXLI6ImyoDxGYHJdSP7fTv9ABTDn75ey5vZ2ZZs1LlgLVN-IFAsUzMODjoJeAarw5OsMRZcpkGjBf2w
      credential: WjYzUU9XWEJIWEZBVkM3SVFMQ1VWV0FDSFk
      up_to: R4_MONEY
      max_amount: $500.00
