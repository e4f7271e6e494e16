#!/bin/sh
# Installs the pinned plug-ins outside the module and runs protoc with them on the given file.
set -eu
bin=$(mktemp -d)
trap 'rm -rf "$bin"' EXIT
GOBIN=$bin go install google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.11
GOBIN=$bin go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.5.1
PATH=$bin:$PATH protoc --go_out=paths=source_relative:. --go-grpc_out=paths=source_relative:. "$1"
