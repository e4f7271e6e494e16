// Package release tests what is shipped besides the chart: archives, `go install`, the image and the workflows.
// Its tests need goreleaser, actionlint, git and the build tag e2e: run them with `make test-release`.
package release
