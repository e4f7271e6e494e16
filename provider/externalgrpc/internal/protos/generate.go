// Package protos is the generated code of the externalgrpc protocol.
// Regenerating it needs protoc 3.15 or later, with its standard imports.
package protos

//go:generate sh protoc.sh externalgrpc.proto
