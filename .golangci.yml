version: "2"

run:
  build-tags: [e2e, upgrade, churn, browser]

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell # With no locale set, British and American spellings both pass.
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    # The layers of docs/design/architecture.md, and the one place for each heavy library.
    depguard:
      rules:
        internal:
          list-mode: lax
          files:
            - "${base-path}/internal/**"
            - "!$test"
          deny:
            - {pkg: github.com/shardscaler/shardscaler/simulator, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/provider, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/shard, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/coordinator, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/loop, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/cmd, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/e2e, desc: it is in a higher layer}
        simulator:
          list-mode: lax
          files:
            - "${base-path}/simulator/**"
            - "!$test"
          deny:
            - {pkg: github.com/shardscaler/shardscaler/provider, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/shard, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/coordinator, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/loop, desc: it is in a higher layer}
        provider:
          list-mode: lax
          files:
            - "${base-path}/provider/**"
            - "!$test"
          deny:
            - {pkg: github.com/shardscaler/shardscaler/shard, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/coordinator, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/loop, desc: it is in a higher layer}
        shard:
          list-mode: lax
          files:
            - "${base-path}/shard/**"
            - "!$test"
          deny:
            - {pkg: github.com/shardscaler/shardscaler/coordinator, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/loop, desc: it is in a higher layer}
        coordinator:
          list-mode: lax
          files:
            - "${base-path}/coordinator/**"
            - "!$test"
          deny:
            - {pkg: github.com/shardscaler/shardscaler/loop, desc: it is in a higher layer}
        config:
          list-mode: lax
          files:
            - "${base-path}/loop/config/**"
            - "!$test"
          deny:
            - {pkg: github.com/shardscaler/shardscaler/loop/internal, desc: it is in a higher layer}
        cluster:
          list-mode: lax
          files:
            - "${base-path}/loop/internal/cluster/view/**"
            - "${base-path}/loop/internal/cluster/observe/**"
            - "${base-path}/loop/internal/cacompat/**"
            - "!$test"
          deny:
            - {pkg: github.com/shardscaler/shardscaler/loop/internal/plan, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/loop/internal/report, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/loop/internal/controller, desc: it is in a higher layer}
        plan:
          list-mode: lax
          files:
            - "${base-path}/loop/internal/plan/**"
            - "${base-path}/loop/internal/cluster/snapshot/**"
            - "!$test"
          deny:
            - {pkg: github.com/shardscaler/shardscaler/loop/internal/expander, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/loop/internal/report, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/loop/internal/controller, desc: it is in a higher layer}
        report:
          list-mode: lax
          files:
            - "${base-path}/loop/internal/report/**"
            - "!$test"
          deny:
            - {pkg: github.com/shardscaler/shardscaler/loop/internal/controller, desc: it is in a higher layer}
        product:
          list-mode: lax
          files:
            - "${base-path}/simulator/**"
            - "${base-path}/provider/**"
            - "${base-path}/shard/**"
            - "${base-path}/coordinator/**"
            - "${base-path}/loop/**"
            - "!$test"
          deny:
            - {pkg: github.com/shardscaler/shardscaler/cmd, desc: it is in a higher layer}
            - {pkg: github.com/shardscaler/shardscaler/e2e, desc: it is in a higher layer}
        decisions:
          list-mode: lax
          files:
            - "${base-path}/simulator/**"
            - "${base-path}/loop/internal/cluster/view/**"
            - "${base-path}/loop/internal/plan/**"
            - "${base-path}/loop/internal/report/explain/**"
            - "${base-path}/loop/internal/report/printout/**"
            - "${base-path}/shard/**"
            - "!${base-path}/loop/internal/plan/headroom/buffers/**"
            - "!${base-path}/shard/lease/**"
            - "!${base-path}/shard/ledger/**"
            - "!$test"
          deny:
            - {pkg: os$, desc: decisions do no I/O}
            - {pkg: net$, desc: decisions do no I/O}
            - {pkg: net/http, desc: decisions do no I/O}
            - {pkg: crypto/rand, desc: decisions do no I/O}
            - {pkg: k8s.io/client-go/kubernetes, desc: decisions do no I/O}
            - {pkg: k8s.io/client-go/rest, desc: decisions do no I/O}
            - {pkg: k8s.io/client-go/dynamic, desc: decisions do no I/O}
        kubernetes:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/e2e/**"]
          deny: [{pkg: k8s.io/kubernetes, desc: it belongs in e2e}]
        prometheus:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/loop/internal/report/**", "!${base-path}/e2e/**"]
          deny: [{pkg: github.com/prometheus, desc: it belongs in loop/internal/report}]
        aws:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/provider/aws/**", "!${base-path}/e2e/**"]
          deny: [{pkg: github.com/aws, desc: it belongs in provider/aws}]
        grpc:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/provider/externalgrpc/**", "!${base-path}/loop/internal/expander/**", "!${base-path}/e2e/**"]
          deny: [{pkg: google.golang.org/grpc, desc: it belongs in provider/externalgrpc and loop/internal/expander}]
        cobra:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/cmd/**", "!${base-path}/loop/commands/**", "!${base-path}/e2e/**"]
          deny: [{pkg: github.com/spf13/cobra, desc: it belongs in cmd and loop/commands}]
        cli-runtime:
          list-mode: lax
          files: ["$all", "!$test", "!${base-path}/loop/commands/**", "!${base-path}/loop/internal/report/printout/**", "!${base-path}/e2e/**"]
          deny: [{pkg: k8s.io/cli-runtime, desc: it belongs in loop/commands and loop/internal/report/printout}]
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$
          msg: decisions take the time from their view
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling] # Close and printing need no error check.
    rules:
      - linters: [forbidigo]
        path-except: ^(simulator/|shard/[^/]+$|loop/internal/(cluster/view|plan|report/explain|report/printout)/)
      - linters: [forbidigo]
        path: _test\.go$|/headroom/buffers/

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
