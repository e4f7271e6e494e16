# Needs only Go and GNU make (3.81, as on macOS, will do). See docs/design/testing.md.

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/shardscaler
LINT_VERSION := 2.15.0
LINT := $(CACHE)/bin/golangci-lint

# Named after the content of the tools module, so that every clone shares one build.
CONTROL_PLANE := $(CACHE)/kube-$(shell go env GOOS)-$(shell go env GOARCH)-$(firstword $(shell cat e2e/tools/go.mod e2e/tools/go.sum | cksum))
KUBE_VERSION = $(shell go -C e2e/tools list -m -f '{{.Version}}' k8s.io/kubernetes)

# On Linux the race detector needs cgo, which Go turns off if it finds no C compiler.
RACE ?= $(if $(filter linux0,$(shell go env GOOS)$(shell go env CGO_ENABLED)),,-race)

# Tests run in their package's folder, and not every shell expands ~ after an equals sign.
absolute = $(if $(filter ~/%,$1),$(HOME)/$(patsubst ~/%,%,$1),$(if $(filter-out /%,$(firstword $1)),$(CURDIR)/$1,$1))

.PHONY: build docs-flags test test-unit test-oracle test-e2e test-providers control-plane bench bench-cluster fuzz lint
.PHONY: image test-chart test-release e2e-kind
.PHONY: dashboards test-monitoring test-page churn test-upgrade
.PHONY: simulation test-simulation soak test-safeguards
.NOTPARALLEL:

build:
	go build -o bin/shardscaler ./cmd/shardscaler

# The chart's default.
DEV_IMAGE := ghcr.io/shardscaler/shardscaler:dev
IMAGE ?= $(DEV_IMAGE)
IMAGE_ARCH ?= $(shell go env GOARCH)

# The same flags as in .goreleaser.yaml and the Dockerfile.
image:
	CGO_ENABLED=0 GOOS=linux GOARCH=$(IMAGE_ARCH) go build -trimpath -ldflags '-s -w' -o bin/linux/shardscaler ./cmd/shardscaler
	go -C cmd/internal/image run . -binary "$(CURDIR)/bin/linux/shardscaler" -arch $(IMAGE_ARCH) -tag "$(IMAGE)" -output "$(CURDIR)/bin/image.tar"

test: test-unit test-simulation test-oracle test-e2e

# The planners start no goroutine, and the race detector makes their tests ten times slower.
SEQUENTIAL := $(addprefix loop/internal/,plan/atrest plan/cost plan/disrupt plan/scaleup)

# With two threads, the race detector itself can crash when two timers of a synctest bubble are due
# at once (https://go.dev/issue/78156). It finds races by their ordering, so one thread is enough.
test-unit:
	@test -n "$(RACE)" || echo "warning: testing WITHOUT the race detector, which on Linux needs a C compiler (gcc or clang) and CGO_ENABLED=1" >&2
	go test $(if $(RACE),$(RACE) -cpu 1) -timeout 30m $(TESTFLAGS) $$(go list ./... | grep -v $(addprefix -e ,$(SEQUENTIAL)))
	go test $(TESTFLAGS) $(addprefix ./,$(SEQUENTIAL))
	go -C charts/dashgen test -count=1 ./...

CASES ?= 5000
SEED ?= 1

# No race detector: the comparison is sequential, and Kubernetes would be compiled a second time.
test-oracle:
	go -C e2e/oracle test -count=1 -timeout 0 -v $(TESTFLAGS) . -cases $(CASES) -seed $(SEED)

SIMULATION := $(CURDIR)/bin/simulation
SEEDS ?= 250

# The simulation patches this version's runtime. A machine with another Go downloads it.
simulation: export GOTOOLCHAIN := go1.26.8

# WITHOUT names a safeguard to leave out. Go is reached by a link, because it refuses to
# overlay a toolchain that lies in the module cache.
simulation:
	mkdir -p "$(SIMULATION)" && ln -sfn "$$(go env GOROOT)" "$(SIMULATION)/go"
	go run ./e2e/simulation/overlay -goroot "$(SIMULATION)/go" -out "$(SIMULATION)" -without "$(WITHOUT)"
	GOROOT="$(SIMULATION)/go" "$(SIMULATION)/go/bin/go" test -c -vet=off -tags e2e -overlay "$(SIMULATION)/overlay.json" -o "$(SIMULATION)/test" ./e2e/simulation

# A single seed prints its trace.
test-simulation: simulation
	"$(SIMULATION)/test" -test.v $(if $(filter 1,$(SEEDS)),-test.run PromisesHold) -seed $(SEED) -seeds $(SEEDS)

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
soak: SEEDS := 10000
soak: simulation
	seq 1 $(JOBS) | xargs -P $(JOBS) -I % "$(SIMULATION)/test" -test.v -test.run PromisesHold -keep-going -seed $(SEED) -seeds $(SEEDS) -part % -parts $(JOBS)

# Only a mixed pool, or only a priced or a rolled one, shows the lack of these.
MIXED_SAFEGUARDS := drain-search eviction-pacing lifted-taints drain-backoff futile-purchases
PRICED_SAFEGUARDS := order-once replace-once room-first min-saving whole-replacement
ROLLED_SAFEGUARDS := roll-stop due-destinations
SURGE_SAFEGUARDS := surge-wait surge-leftovers
SAFEGUARDS ?= orders-swap deleted-instances watermarks operation-slot direct-list former-sizes drain-undo budget-race component-reach component-limits budget-window $(MIXED_SAFEGUARDS) $(PRICED_SAFEGUARDS) $(SURGE_SAFEGUARDS) $(ROLLED_SAFEGUARDS)
test-safeguards:
	@for name in $(SAFEGUARDS); do \
		case " $(MIXED_SAFEGUARDS) " in *" $$name "*) pools=mixed;; *) pools=uniform;; esac; \
		case " $(PRICED_SAFEGUARDS) " in *" $$name "*) pools=priced;; esac; \
		case " $(SURGE_SAFEGUARDS) " in *" $$name "*) pools=surging;; esac; \
		case " $(ROLLED_SAFEGUARDS) " in *" $$name "*) pools=rolled;; esac; \
		$(MAKE) -s simulation WITHOUT=$$name && "$(SIMULATION)/test" -test.v -test.run CheckerCanFail -without $$name -pools $$pools -seeds 4000 || exit; \
	done

# Tests mostly wait, so several run at once, each on a control plane of its own.
CLUSTERS ?= 3
E2E_PACKAGES := ./e2e
E2E_TAGS := e2e

# Another suite on a real control plane names its packages below, and joins this rule.
test-e2e test-providers test-chart test-monitoring churn test-upgrade: $(if $(KUBE_BIN)$(E2E_KUBECONFIG),,control-plane)
	KUBE_BIN="$(call absolute,$(or $(KUBE_BIN),$(CONTROL_PLANE)))" E2E_KUBECONFIG="$(call absolute,$(E2E_KUBECONFIG))" \
		go test -tags $(E2E_TAGS) -count=1 -timeout 45m -parallel $(CLUSTERS) -v $(TESTFLAGS) $(E2E_PACKAGES)

test-providers: E2E_PACKAGES := ./e2e/providers/...
test-chart: E2E_PACKAGES := ./e2e/chart
test-monitoring: E2E_PACKAGES := ./e2e/monitoring
churn: E2E_TAGS := e2e,churn
churn: E2E_PACKAGES := -run UnderChurn -timeout 0 ./e2e

# The last commit that stored the drains in format 1. It is built from this clone's history.
RELEASED := bf9b43b
RELEASED_BIN ?= bin/shardscaler-$(RELEASED)
test-upgrade: $(RELEASED_BIN)
test-upgrade: E2E_TAGS := e2e,upgrade
test-upgrade: E2E_PACKAGES := $(if $(findstring -run,$(TESTFLAGS)),,-run Released) ./e2e -released "$(call absolute,$(RELEASED_BIN))" \
	-capture "$(call absolute,$(CAPTURE))"

bin/shardscaler-$(RELEASED):
	source=$$(mktemp -d) && trap 'rm -rf "$$source"' EXIT && git archive $(RELEASED) | tar -x -C "$$source" && \
		go -C "$$source" build -o "$(CURDIR)/$@" ./cmd/shardscaler

KIND := go run sigs.k8s.io/kind@v0.33.0
KIND_CLUSTER := --name shardscaler-e2e --kubeconfig "$(CURDIR)/bin/kind.kubeconfig"

# The tests of test-chart, on real kubelets. A cluster that had this name before is neither used nor deleted.
e2e-kind: override IMAGE := $(DEV_IMAGE)
e2e-kind: image
	$(KIND) create cluster $(KIND_CLUSTER) --wait 5m
	trap '$(KIND) delete cluster $(KIND_CLUSTER)' EXIT; trap 'exit 1' INT TERM; \
		$(KIND) load image-archive bin/image.tar --name shardscaler-e2e && \
		E2E_KUBECONFIG="$(CURDIR)/bin/kind.kubeconfig" go test -tags e2e -count=1 -timeout 30m -v $(TESTFLAGS) ./e2e/chart

# SCREENSHOTS names a folder for pictures of what the browser saw.
test-page:
	SCREENSHOTS="$(call absolute,$(SCREENSHOTS))" go test -tags browser -count=1 $(TESTFLAGS) ./loop/internal/report/page

test-release:
	go test -tags e2e -count=1 -timeout 45m -v $(TESTFLAGS) ./e2e/release

# Go names etcd's binary "server". Renaming it comes last, and so marks a finished build.
control-plane:
	@test -x "$(CONTROL_PLANE)/etcd" || { \
		echo "Building etcd and Kubernetes $(KUBE_VERSION) into $(CONTROL_PLANE). This happens once and takes some minutes." && \
		go -C e2e/tools build -ldflags "-s -w -X k8s.io/component-base/version.gitVersion=$(KUBE_VERSION)" -o "$(CONTROL_PLANE)/" tool && \
		mv "$(CONTROL_PLANE)/server" "$(CONTROL_PLANE)/etcd"; }

# BENCH picks some, as go test's -bench does. The one test here counts provider calls.
BENCH ?= .
bench:
	go test -run '$(if $(filter .,$(BENCH)),.,^$$)' -bench '$(value BENCH)' -timeout 30m ./loop/internal/bench

# AUTOSCALER is another binary to measure, with its flags. `go run ./e2e/benchmark --help` lists the BENCHFLAGS.
bench-cluster: $(if $(AUTOSCALER),,build) $(if $(KUBE_BIN),,control-plane)
	go run ./e2e/benchmark --kube-bin "$(call absolute,$(or $(KUBE_BIN),$(CONTROL_PLANE)))" \
		--autoscaler "$(call absolute,$(or $(AUTOSCALER),bin/shardscaler))" $(BENCHFLAGS)

# test-unit runs only the seeds. Go fuzzes one target at a time, here each that FUZZ matches.
FUZZ ?= .
FUZZTIME ?= 30s
fuzz:
	@grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9]*' . | grep '$(value FUZZ)' | while IFS=': ' read -r file _ target; do \
		echo "$$target" && go -C "$${file%/*}" test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) || exit; \
	done

dashboards:
	go -C charts/dashgen run .

docs-flags:
	go test -count=1 -run TestTheFlagsPageIsCurrent ./cmd/internal/flags -update

# Every module but e2e/tools, which has no code.
MODULES = $(filter-out ./e2e/tools/,$(dir $(shell find . -name go.mod ! -path './.*')))

lint:
	@test "$$("$(LINT)" version --short 2>/dev/null)" = $(LINT_VERSION) || \
		GOBIN="$(CACHE)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
	@for module in $(MODULES); do \
		echo "$$module" && (cd "$$module" && go vet -tags e2e ./... && "$(LINT)" run --allow-parallel-runners ./...) || exit; \
	done
