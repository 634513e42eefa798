# What the agent may do. The gate never reads this file: after an edit, run
# `chit policy seal` to sign it and put it in force.
#
# The bands are R0_READ, R1_DRAFT, R2_WRITE, R3_EXECUTE and R4_MONEY.

max_risk_auto: R1_DRAFT            # at or below: runs
require_approval_above: R1_DRAFT   # the three must not descend
deny_above: R4_MONEY               # above: never. In between: needs an approval or a grant

# Who may ask through `chit daemon`, each as owner, guest or blocked:
#
# senders: {my-bot: owner, visitor: guest}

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
  # Reading goes anywhere but where credentials are kept. A relative item under
  # deny applies in every folder, and no guard admits chit's home or program.
  Read:
    risk: R0_READ
    paths:
      arg: file_path
      allow: ["*"]
      deny: [.ssh, .gnupg, .aws, .azure, .kube, .netrc, .git-credentials, .docker/config.json, .config/gh, .config/gcloud,
             .claude/.credentials.json, .claude/settings.json, .claude/settings.local.json, /proc]
  Grep:
    risk: R0_READ
    paths:
      arg: path
      default: .
      recursive: true
      allow: ["*"]
      deny: [.ssh, .gnupg, .aws, .azure, .kube, .netrc, .git-credentials, .docker/config.json, .config/gh, .config/gcloud,
             .claude/.credentials.json, .claude/settings.json, .claude/settings.local.json, /proc]
  Glob:
    risk: R0_READ
    paths: {arg: path, default: ., allow: ["*"]}

  # Editing stays in the project (.) and Claude Code's scratch files, plans and
  # notes, and away from files that name commands which would run ungated.
  # Add your other folders to allow, or use R2_WRITE to be asked about each edit.
  Edit:
    risk: R1_DRAFT
    paths:
      arg: file_path
      allow: [., /tmp, ~/.claude/plans, ~/.claude/projects]
      deny: [.git, .husky, .mcp.json, .claude/settings.json, .claude/settings.local.json,
             .claude/agents, .claude/commands, .claude/hooks, .claude/skills]
  MultiEdit:
    risk: R1_DRAFT
    paths:
      arg: file_path
      allow: [., /tmp, ~/.claude/plans, ~/.claude/projects]
      deny: [.git, .husky, .mcp.json, .claude/settings.json, .claude/settings.local.json,
             .claude/agents, .claude/commands, .claude/hooks, .claude/skills]
  Write:
    risk: R1_DRAFT
    paths:
      arg: file_path
      allow: [., /tmp, ~/.claude/plans, ~/.claude/projects]
      deny: [.git, .husky, .mcp.json, .claude/settings.json, .claude/settings.local.json,
             .claude/agents, .claude/commands, .claude/hooks, .claude/skills]
  NotebookEdit:
    risk: R1_DRAFT
    paths:
      arg: notebook_path
      allow: [., /tmp, ~/.claude/plans, ~/.claude/projects]
      deny: [.git, .husky, .mcp.json, .claude/settings.json, .claude/settings.local.json,
             .claude/agents, .claude/commands, .claude/hooks, .claude/skills]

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
