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
    owner: 51f6489f45d2bcbc9dcb9c38a8632ebe82fffcd332524e497997e0799066c298
  console:
    origin: http://localhost:35523
    key: age1sz8el32y5pkulam3zw3gjxa392qvnr93ypwz9s92hwkv0la2sg0sxcheae
  passkeys:
    ana:
      key: BAiqgDEuGQ0fdpE5SOgHuOOeS_DHlg9FTe4c6WWPPtAwAhccdUaCAU7Ho6XIDHvhbaprWwalPBYmq5TmnYW6fF4
      credential: TTJHSjVGVVRNNUIyMjRHNjc2QTJCREg3NEM
      up_to: R4_MONEY
      max_amount: $500.00
