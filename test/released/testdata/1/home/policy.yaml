max_risk_auto: R1_DRAFT
require_approval_above: R1_DRAFT
deny_above: R4_MONEY
host_prompt_up_to: R2_WRITE
retention_days: {none: 36500}
senders: {bot: guest}
tools:
  search: {risk: R0_READ}
  chart: {risk: R0_READ, sensitivity: medical}
  read_file: {risk: R0_READ, paths: {arg: path, allow: [/srv/docs]}}
  fetch: {risk: R1_DRAFT, hosts: {arg: url, allow: [example.com]}}
  note: {risk: R1_DRAFT, memory: true}
  "mcp__db__*": {risk: R2_WRITE}
  pay: {risk: R4_MONEY, amount: amount_micro, counterparty: to}
evm:
  chains:
    - id: 1
      destinations: [0x1111111111111111111111111111111111111111]
      selectors: [0x]
      recipients: [0x1111111111111111111111111111111111111111]
      value: {per_tx: 1000, per_day: 1500}
      gas: {per_tx: 30000, per_day: 90000}
      fees: {per_tx: 300000, per_day: 900000}
