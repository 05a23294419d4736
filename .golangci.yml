version: "2"

run:
  build-tags: [nolibopusfile]
  allow-serial-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - godox
    - gosec
    - intrange
    - misspell
    - modernize
    - nolintlint
    - predeclared
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - usetesting
  settings:
    depguard:
      # cmd -> web -> realtime -> {voiceproviders -> media, tools -> approval}
      rules:
        realtime:
          files: ["${base-path}/realtime/**", "!$test"]
          deny:
            - &web {pkg: github.com/sayso-voice/sayso/web, desc: imports run one way}
            - {pkg: github.com/sayso-voice/sayso/voiceproviders/, desc: ask the contract about a capability and name no vendor}
        voiceproviders:
          files: ["${base-path}/voiceproviders/**", "!$test"]
          deny:
            - *web
            - &realtime {pkg: github.com/sayso-voice/sayso/realtime, desc: imports run one way}
            - &tools {pkg: github.com/sayso-voice/sayso/tools, desc: imports run one way}
            - &approval {pkg: github.com/sayso-voice/sayso/approval, desc: imports run one way}
        media:
          files: ["${base-path}/media/**", "!$test"]
          deny:
            - *web
            - *realtime
            - *tools
            - *approval
            - &voiceproviders {pkg: github.com/sayso-voice/sayso/voiceproviders, desc: imports run one way}
        tools:
          files: ["${base-path}/tools/**", "!$test"]
          deny:
            - *web
            - *realtime
            - *voiceproviders
            - &media {pkg: github.com/sayso-voice/sayso/media, desc: imports run one way}
        approval:
          files: ["${base-path}/approval/**", "!$test"]
          deny:
            - *web
            - *realtime
            - *voiceproviders
            - *media
            - *tools
            - {pkg: github.com/pion, desc: approval knows no audio}
            - {pkg: github.com/hraban/opus, desc: approval knows no audio}
            - {pkg: github.com/mark3labs/mcp-go, desc: approval knows no MCP}
            - {pkg: net/http, desc: approval knows no HTTP}
            - {pkg: github.com/danielgtaylor/huma, desc: approval knows no HTTP}
            - {pkg: github.com/gorilla/websocket, desc: approval knows no HTTP}
            - {pkg: github.com/sayso-voice/sayso/internal/socket, desc: approval knows no HTTP}
    errorlint:
      errorf: false # %v is how a cause is kept private
    gosec:
      excludes:
        - G104 # errcheck's job
        - G115 # audio and RTP arithmetic wraps on purpose
        - G304 # the files opened are those that the operator names
        - G404 # jitter and seeded tests need no secure randomness
        - G602 # misjudges loops over arrays
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
      allow-unused: true
    revive:
      rules:
        - name: context-keys-type
        - name: dot-imports
        - name: error-return
        - name: errorf
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
    staticcheck:
      # ST1005: errors often begin with a vendor's name. The others are off by default.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
    rules:
      - path: _test\.go$
        linters: [gosec]

formatters:
  enable: [gofmt, goimports]
  exclusions:
    paths: [node_modules]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
