# Rules for coding agents. Reading goes anywhere but where credentials are kept. Writing stays in
# the project and the hosts' scratch files, and away from files that name commands which would run ungated.
files:
  read:
    deny: [
      .ssh, .gnupg, .aws, .azure, .kube, .oci, .config/gcloud, .config/gh, .config/hub, .config/glab-cli, .config/rclone,
      .config/op, .config/sops, .config/git/credentials, .docker/config.json, .config/containers/auth.json,
      .netrc, _netrc, .git-credentials, .npmrc, .pypirc, .pgpass, .my.cnf, .vault-token, .s3cfg, .boto,
      .cargo/credentials, .cargo/credentials.toml, .gem/credentials, .m2/settings.xml, .gradle/gradle.properties,
      .terraformrc, .terraform.d/credentials.tfrc.json, .cache/huggingface/token,
      .password-store, .local/share/keyrings, .local/share/kwalletd, Library/Keychains, "*.kdbx", "*.token",
      "id_{rsa,dsa,ecdsa,ed25519}", .ethereum/keystore, .foundry/keystores, .config/solana,
      .mozilla, .config/google-chrome, .config/chromium, Library/Cookies,
      ".*_history", .history, .histfile, .zsh_sessions, .local/share/fish/fish_history, ConsoleHost_history.txt,
      .env, ".env.{[!est]*,e[!x]*,s[!a]*,t[!e]*,tes*}",   # all but .env.example, .env.sample and .env.template
      ".claude.json*", .claude/.credentials.json, .claude/settings.json, .claude/settings.local.json,
      .codex/auth.json, .gemini/oauth_creds.json, .local/share/opencode/auth.json, .copilot/config.json, .config/github-copilot,
      .codex/.credentials.json, .gemini/mcp-oauth-tokens.json, .local/share/opencode/mcp-auth.json, .copilot/mcp-config.json,
      ".copilot/session-state/*/events.jsonl", ".local/share/opencode/opencode.db*",   # results as they were before the hook
      /proc, /etc/shadow, /run/secrets]
  write:
    allow: [., /tmp, ~/.claude/plans, ~/.claude/projects]
    deny: [
      .git, .gitconfig, .husky, .githooks, .envrc, "{,.}lefthook{,-local}.{yml,yaml,toml,json}", .lefthook, .pre-commit-config.yaml,
      .vscode/tasks.json, .vscode/settings.json, .vscode/launch.json, .vscode/mcp.json, .devcontainer, .mcp.json,
      .claude/agents, .claude/commands, .claude/hooks, .claude/skills, .claude/workflows,
      .codex, .gemini, .copilot, .opencode, .config/opencode, opencode.json, opencode.jsonc,
      .github/hooks, .github/copilot, .github/mcp.json, .github/lsp.json, .github/agents, .github/extensions, .agents/skills,
      .cursor/hooks.json, .cursor/mcp.json]

# These are R0 wherever chit can tell that they only read.
readers: [
  ":", "[", arch, awk, base64, basename, cat, cd, cksum, cmp, column, comm, cut, date, df, diff, dirname, du, echo, egrep,
  "false", fd, fdfind, fgrep, file, find, fold, gawk, git, grep, gunzip, gzip, head, hexdump, hostname, id, jq, ls, mawk, md5sum,
  nl, nproc, od, paste, printf, pwd, readlink, realpath, rev, rg, sed, seq, sha1sum, sha256sum, sha512sum, shasum, sleep, sort,
  stat, strings, tac, tail, tar, test, tr, tree, "true", type, uname, uniq, uptime, wc, which, whoami, xxd, zcat]

tools:
  run: {risk: R3_EXECUTE, shell: command}

  # The hook gives every host's tools these names, which are Claude Code's. The host's own prompts still apply.
  Read: {risk: R0_READ, files: {read: file_path}}
  Grep: {risk: R0_READ, files: {search: path, glob: glob}}
  Glob: {risk: R0_READ, files: {list: path, glob: pattern}}
  LSP: {risk: R0_READ, files: {list: filePath}}
  Edit: {risk: R1_DRAFT, files: {write: file_path}}
  MultiEdit: {risk: R1_DRAFT, files: {write: file_path}}
  Write: {risk: R1_DRAFT, files: {write: file_path}}
  NotebookEdit: {risk: R1_DRAFT, files: {write: notebook_path}}
  apply_patch: {risk: R1_DRAFT, files: {patch: command}}
  Bash: {risk: R3_EXECUTE, shell: command}
  Monitor: {risk: R3_EXECUTE, shell: command, never_lowered: true}      # no hook sees its output
  PowerShell: {risk: R3_EXECUTE, shell: command, never_lowered: true}   # another language

  WebFetch: {risk: R1_DRAFT, leaves_machine: true}
  WebSearch: {risk: R1_DRAFT, leaves_machine: true}
  ReadMcpResourceTool: {risk: R1_DRAFT, leaves_machine: true}
  ReadMcpResourceDirTool: {risk: R1_DRAFT, leaves_machine: true}
  SendMessage: {risk: R1_DRAFT, leaves_machine: true}
  Artifact: {risk: R2_WRITE, leaves_machine: true}
  CronCreate: {risk: R2_WRITE, owner_only: true}
  Workflow: {risk: R2_WRITE}   # a script that starts many agents

  # Planning and housekeeping. A subagent's own calls are decided one by one.
  AskUserQuestion: {risk: R0_READ}
  BashOutput: {risk: R0_READ}
  CronList: {risk: R0_READ, owner_only: true}
  EnterPlanMode: {risk: R0_READ}
  ExitPlanMode: {risk: R0_READ}
  ListAgents: {risk: R0_READ}
  ListMcpResourcesTool: {risk: R0_READ}
  McpTaskCheck: {risk: R0_READ}
  ReportFindings: {risk: R0_READ}
  TaskGet: {risk: R0_READ}
  TaskList: {risk: R0_READ}
  TaskOutput: {risk: R0_READ}
  TodoWrite: {risk: R0_READ}
  ToolSearch: {risk: R0_READ}
  Agent: {risk: R1_DRAFT}
  CronDelete: {risk: R1_DRAFT, owner_only: true}
  EnterWorktree: {risk: R1_DRAFT}
  ExitWorktree: {risk: R1_DRAFT}
  ScheduleWakeup: {risk: R1_DRAFT, owner_only: true}
  Skill: {risk: R1_DRAFT, owner_only: true}
  Task: {risk: R1_DRAFT}
  TaskCreate: {risk: R1_DRAFT}
  TaskStop: {risk: R1_DRAFT}
  TaskUpdate: {risk: R1_DRAFT}
