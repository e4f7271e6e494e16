// Package protos is the generated code of the gRPC expander's protocol.
// Regenerating it needs protoc 3.15 or later.
package protos

//go:generate sh ../../../../../provider/externalgrpc/internal/protos/protoc.sh expander.proto
