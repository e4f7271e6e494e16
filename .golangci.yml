version: "2"

run:
  build-tags: [e2e, churn, browser]

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell # With no locale set, British and American spellings both pass.
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling] # Close and printing need no error check.

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
