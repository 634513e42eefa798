# Nothing here depends on the clock, the folder or the user, so a commit always gives the same bytes.
# That takes --parallelism 1, which fixes the order of the programs in an archive.
version: 2
project_name: chit

env:
  - CGO_ENABLED=0
  - GOFLAGS=-mod=readonly
  - GOWORK=off

before:
  hooks:
    - go run ./packaging/generate packaging/generated
    - go run ./packaging/web -version {{ .Version }} packaging/generated/web

snapshot:
  # Debian sorts this before every release.
  version_template: '0.0.0-snapshot.{{ .CommitTimestamp }}'

builds:
  - &program
    id: chit
    binary: chit
    main: ./cmd/chit
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: ['-s -w -X github.com/chit/chit/cmd/internal/ui.version=v{{ .Version }}']
    mod_timestamp: '{{ .CommitTimestamp }}'
  - <<: *program
    id: chit-verify
    binary: chit-verify
    main: ./cmd/chit-verify
  - <<: *program
    id: chit-log
    binary: chit-log
    dir: cmd/chit-log
    main: .
    targets: [linux_amd64, linux_arm64]

archives:
  - id: chit
    ids: [chit, chit-verify]
    name_template: 'chit_{{ .Version }}_{{ .Os }}_{{ .Arch }}'
    wrap_in_directory: true
    format_overrides:
      - {goos: windows, formats: [zip]}
    builds_info: &executable {owner: root, group: root, mode: 0755, mtime: '{{ .CommitDate }}'}
    files:
      - {src: LICENSE, info: &text {owner: root, group: root, mode: 0644, mtime: '{{ .CommitDate }}'}}
      - {src: README.md, info: *text}
      - {src: SECURITY.md, info: *text}
      - {src: 'docs/*', info: *text}
      - {src: 'spec/examples/*', info: *text}
      - {src: packaging/chit.service, info: *text}
      - {src: packaging/gated_tool.py, info: *text}
      # What the docs link to, and what their examples read.
      - {src: example_test.go, info: *text}
      - {src: 'spec/*.md', info: *text}
      - {src: 'spec/*.yaml', info: *text}
      - {src: spec/vectors/motebit/audit/swapped.json, info: *text}
      - {src: spec/vectors/motebit/identity/basic.md, info: *text}
      - {src: spec/vectors/motebit/receipt/nested.json, info: *text}
      - {src: packaging/generated/chit/NOTICES.txt, strip_parent: true, info: *text}
      - {src: 'packaging/generated/chit/man/*', dst: man, strip_parent: true, info: *text}
      - {src: 'packaging/generated/chit/completions/*', dst: completions, strip_parent: true, info: *text}
  - id: chit-log
    ids: [chit-log]
    name_template: 'chit-log_{{ .Version }}_{{ .Os }}_{{ .Arch }}'
    wrap_in_directory: true
    builds_info: *executable
    files:
      - {src: LICENSE, info: *text}
      - {src: README.md, info: *text}
      - {src: SECURITY.md, info: *text}
      - {src: 'docs/*', info: *text}
      - {src: 'spec/examples/*', info: *text}
      - {src: packaging/chit.service, info: *text}
      - {src: packaging/gated_tool.py, info: *text}
      - {src: example_test.go, info: *text}
      - {src: 'spec/*.md', info: *text}
      - {src: 'spec/*.yaml', info: *text}
      - {src: spec/vectors/motebit/audit/swapped.json, info: *text}
      - {src: spec/vectors/motebit/identity/basic.md, info: *text}
      - {src: spec/vectors/motebit/receipt/nested.json, info: *text}
      - {src: packaging/generated/chit-log/NOTICES.txt, strip_parent: true, info: *text}
      - {src: 'packaging/generated/chit-log/man/*', dst: man, strip_parent: true, info: *text}
      - {src: 'packaging/generated/chit-log/completions/*', dst: completions, strip_parent: true, info: *text}
  # The page holds its own licence and notices.
  - id: web
    meta: true
    name_template: 'chit-web_{{ .Version }}'
    formats: [zip]
    files:
      - {src: packaging/generated/web/verify.html, strip_parent: true, info: *text}
  # npm installs any tarball whose files lie in a folder called package.
  - id: npm
    meta: true
    name_template: 'chit-npm_{{ .Version }}'
    formats: [tgz]
    wrap_in_directory: package
    files:
      - {src: 'packaging/generated/web/npm/*', strip_parent: true, info: *text}

nfpms:
  - ids: [chit, chit-verify]
    formats: [deb]
    file_name_template: 'chit_{{ .Version }}_{{ .Arch }}'
    maintainer: The chit project
    homepage: https://github.com/chit/chit
    section: admin
    priority: optional
    license: Apache-2.0
    description: |-
      gate for AI agents, with evidence that can be checked offline
      chit decides whether an AI agent may act and keeps signed evidence of it.
      chit-verify checks that evidence, and has no code for private keys.
    recommends: [ca-certificates]
    mtime: '{{ .CommitDate }}'
    contents:
      - {src: LICENSE, dst: /usr/share/doc/chit/copyright, file_info: &readable {mode: 0644}}
      - {src: README.md, dst: /usr/share/doc/chit/README.md, file_info: *readable}
      - {src: SECURITY.md, dst: /usr/share/doc/chit/SECURITY.md, file_info: *readable}
      - {src: 'docs/*', dst: /usr/share/doc/chit/docs/, file_info: *readable}
      - {src: 'spec/examples/*', dst: /usr/share/doc/chit/spec/examples/, file_info: *readable}
      - {src: LICENSE, dst: /usr/share/doc/chit/LICENSE, file_info: *readable}
      - {src: packaging/chit.service, dst: /usr/share/doc/chit/packaging/chit.service, file_info: *readable}
      - {src: packaging/gated_tool.py, dst: /usr/share/doc/chit/packaging/gated_tool.py, file_info: *readable}
      - {src: example_test.go, dst: /usr/share/doc/chit/example_test.go, file_info: *readable}
      - {src: 'spec/*.md', dst: /usr/share/doc/chit/spec/, file_info: *readable}
      - {src: 'spec/*.yaml', dst: /usr/share/doc/chit/spec/, file_info: *readable}
      - {src: spec/vectors/motebit/audit/swapped.json, dst: /usr/share/doc/chit/spec/vectors/motebit/audit/swapped.json, file_info: *readable}
      - {src: spec/vectors/motebit/identity/basic.md, dst: /usr/share/doc/chit/spec/vectors/motebit/identity/basic.md, file_info: *readable}
      - {src: spec/vectors/motebit/receipt/nested.json, dst: /usr/share/doc/chit/spec/vectors/motebit/receipt/nested.json, file_info: *readable}
      - {src: packaging/generated/debian/chit.service, dst: /usr/share/doc/chit/examples/chit.service, file_info: *readable}
      - {src: packaging/generated/chit/NOTICES.txt, dst: /usr/share/doc/chit/NOTICES.txt, file_info: *readable}
      - {src: 'packaging/generated/chit/man/*', dst: /usr/share/man/man1/, file_info: *readable}
      - {src: 'packaging/generated/chit/completions/*.bash', dst: /usr/share/bash-completion/completions/, file_info: *readable}
      - {src: 'packaging/generated/chit/completions/*.fish', dst: /usr/share/fish/vendor_completions.d/, file_info: *readable}
      - {src: 'packaging/generated/chit/completions/_*', dst: /usr/share/zsh/vendor-completions/, file_info: *readable}

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  draft: true
