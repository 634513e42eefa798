# What the agent may do. The gate never reads this file: after an edit, run
# `chit policy seal` to sign it and put it in force.
#
# The bands are R0_READ, R1_DRAFT, R2_WRITE, R3_EXECUTE and R4_MONEY.

max_risk_auto: R1_DRAFT            # at or below: runs
require_approval_above: R1_DRAFT   # the three must not descend
deny_above: R4_MONEY               # above: never. In between: needs an approval or a grant

# A tool that is not listed never runs without approval. For example:
#
#   search: {risk: R0_READ}
#   read_file: {risk: R0_READ, paths: {arg: path, allow: [/srv/docs]}}
#   fetch: {risk: R1_DRAFT, hosts: {arg: url, allow: [example.com]}}
#   "mcp__github__*": {risk: R2_WRITE}
#   pay: {risk: R4_MONEY, amount: amount_micro, counterparty: to}
tools:
  run: {risk: R3_EXECUTE}          # chit run
