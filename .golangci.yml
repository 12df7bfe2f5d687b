version: "2"

run:
  build-tags: [drills, external]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilnesserr
    - noctx
    - nolintlint
    - predeclared
    - revive
    - sloglint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    depguard:
      rules:
        http-libraries:
          files: ["!${base-path}/api/**", "!${base-path}/test/**", "!$test"]
          deny:
            - {pkg: github.com/gin-gonic/gin, desc: only api uses gin}
            - {pkg: github.com/go-playground/validator, desc: only api uses validator}
        storage-library:
          files: ["!${base-path}/spool/**", "!${base-path}/test/**", "!$test"]
          deny:
            - {pkg: go.etcd.io/bbolt, desc: only spool uses bbolt}
        amqp-library:
          files: ["!${base-path}/broker/**", "!${base-path}/test/**", "!$test"]
          deny:
            - {pkg: github.com/rabbitmq/amqp091-go, desc: only broker uses amqp091-go}
        product:
          files: ["!${base-path}/test/**", "!$test"]
          deny:
            - {pkg: spoolgate/test, desc: the harness is not part of the product}
            - {pkg: github.com/streadway/amqp, desc: it is the tests' second opinion}
        message:
          files: ["${base-path}/internal/message/**", "!$test"]
          deny:
            - {pkg: spoolgate, desc: message imports nothing of ours}
        wire:
          files: ["${base-path}/internal/wire/**"]
          list-mode: lax
          allow: [spoolgate/internal/message]
          deny:
            - {pkg: spoolgate, desc: wire imports only message}
        api:
          files: ["${base-path}/api/**", "!$test"]
          deny:
            - {pkg: spoolgate/broker, desc: api reaches the broker only through the spool}
            - {pkg: spoolgate/internal/relay, desc: api reaches the broker only through the spool}
        spool:
          files: ["${base-path}/spool/**", "!$test"]
          deny:
            - {pkg: spoolgate/api, desc: api imports spool}
            - {pkg: spoolgate/broker, desc: only relay joins spool and broker}
            - {pkg: spoolgate/internal/relay, desc: relay imports spool}
        broker:
          files: ["${base-path}/broker/**", "!$test"]
          deny:
            - {pkg: spoolgate/api, desc: broker knows nothing of HTTP}
            - {pkg: spoolgate/spool, desc: only relay joins spool and broker}
            - {pkg: spoolgate/internal/relay, desc: relay imports broker}
        relay:
          files: ["${base-path}/internal/relay/**", "!$test"]
          deny:
            - {pkg: spoolgate/api, desc: relay knows nothing of HTTP}
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [spoolgate]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
