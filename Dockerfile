# `make image` builds the same image without a daemon.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags '-s -w' -o /out/shardscaler ./cmd/shardscaler
# This is the command in Cluster Autoscaler's manifests.
RUN ln -s shardscaler /out/cluster-autoscaler

# The binary has its own time zones and root certificates.
FROM scratch
COPY --from=build /out/ /
USER 65532:65532
ENTRYPOINT ["/shardscaler"]
