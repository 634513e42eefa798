version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nilerr, nolintlint, unconvert, unparam, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling, mosquitto]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Older releases do not know this option of the JSON library.
      - linters: [staticcheck]
        text: 'SA5008:.*embed'
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
