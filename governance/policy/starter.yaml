# What the agent may do. After an edit, `chit policy seal` signs this file and puts it in force.
# The bands are R0_READ, R1_DRAFT, R2_WRITE, R3_EXECUTE and R4_MONEY.
max_risk_auto: R1_DRAFT            # at or below: runs
require_approval_above: R1_DRAFT   # the three must not descend
deny_above: R4_MONEY               # above: never. In between: needs an approval or a grant
presets: [coding]                  # rules for coding agents; `chit policy check` shows them

# commands: {go test: R1_DRAFT, git push --force: deny}
# files: {read: {deny: ["**/*.sqlite"]}, write: {allow: [~/notes]}}
# senders: {my-bot: owner, visitor: guest}   # who may ask through `chit daemon`
tools:                             # one that is not listed never runs without approval
  run: {risk: R3_EXECUTE}          # chit run
