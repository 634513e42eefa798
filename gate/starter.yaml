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

  # Claude Code's own tools, for `chit hook`. Where chit allows a call it says
  # nothing, so Claude Code's permission prompts still apply as they did.
  #
  # No guard on paths admits chit's home or program. A relative item under deny applies in every folder.
  Read:
    risk: R0_READ
    paths: {arg: file_path, allow: ["*"], deny: [.claude/settings.json, .claude/settings.local.json]}
  Grep:
    risk: R0_READ
    paths: {arg: path, default: ., recursive: true, allow: ["*"], deny: [.claude/settings.json, .claude/settings.local.json]}
  Glob:
    risk: R0_READ
    paths: {arg: path, default: ., allow: ["*"]}

  # An edit counts as a draft here. Make these R2_WRITE to be asked about each,
  # or allow only [.] to keep them inside the project.
  Edit:
    risk: R1_DRAFT
    paths:
      arg: file_path
      allow: ["*"]
      deny: [.claude/settings.json, .claude/settings.local.json, ~/.claude/settings.json, ~/.claude.json, .mcp.json]
  MultiEdit:
    risk: R1_DRAFT
    paths:
      arg: file_path
      allow: ["*"]
      deny: [.claude/settings.json, .claude/settings.local.json, ~/.claude/settings.json, ~/.claude.json, .mcp.json]
  Write:
    risk: R1_DRAFT
    paths:
      arg: file_path
      allow: ["*"]
      deny: [.claude/settings.json, .claude/settings.local.json, ~/.claude/settings.json, ~/.claude.json, .mcp.json]
  NotebookEdit:
    risk: R1_DRAFT
    paths:
      arg: notebook_path
      allow: ["*"]
      deny: [.claude/settings.json, .claude/settings.local.json, ~/.claude/settings.json, ~/.claude.json, .mcp.json]

  WebFetch: {risk: R1_DRAFT, leaves_machine: true}
  WebSearch: {risk: R1_DRAFT, leaves_machine: true}
  Artifact: {risk: R2_WRITE, leaves_machine: true}
  CronCreate: {risk: R2_WRITE}

  # No guard can tell what a command will touch, so each one is asked about.
  Bash: {risk: R3_EXECUTE}
  PowerShell: {risk: R3_EXECUTE}
  Monitor: {risk: R3_EXECUTE}

  # Planning and housekeeping. A subagent's own calls are decided one by one.
  AskUserQuestion: {risk: R0_READ}
  BashOutput: {risk: R0_READ}
  CronList: {risk: R0_READ}
  EnterPlanMode: {risk: R0_READ}
  ExitPlanMode: {risk: R0_READ}
  LSP: {risk: R0_READ}
  ListMcpResourcesTool: {risk: R0_READ}
  TaskGet: {risk: R0_READ}
  TaskList: {risk: R0_READ}
  TaskOutput: {risk: R0_READ}
  TodoWrite: {risk: R0_READ}
  ToolSearch: {risk: R0_READ}
  Agent: {risk: R1_DRAFT}
  CronDelete: {risk: R1_DRAFT}
  EnterWorktree: {risk: R1_DRAFT}
  ExitWorktree: {risk: R1_DRAFT}
  ReadMcpResourceTool: {risk: R1_DRAFT}
  SendMessage: {risk: R1_DRAFT}
  Skill: {risk: R1_DRAFT}
  Task: {risk: R1_DRAFT}
  TaskCreate: {risk: R1_DRAFT}
  TaskStop: {risk: R1_DRAFT}
  TaskUpdate: {risk: R1_DRAFT}
