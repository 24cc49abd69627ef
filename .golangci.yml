version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, wastedassign]
  settings:
    misspell:
      # Identifiers follow the standard library's American spelling, and prose is British.
      mode: restricted
  exclusions:
    generated: strict
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
