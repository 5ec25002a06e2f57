version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, revive, unconvert, unparam]
  settings:
    misspell:
      mode: restricted
  exclusions:
    presets: [comments, std-error-handling]
formatters:
  enable: [gofmt]
