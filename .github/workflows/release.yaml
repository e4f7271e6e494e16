name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  archives:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
    - uses: actions/checkout@v5
      with:
        fetch-depth: 0
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
    - uses: goreleaser/goreleaser-action@v6
      with:
        version: "~> v2"
        args: release
      env:
        GITHUB_TOKEN: ${{ github.token }}

  image-and-chart:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    steps:
    - uses: actions/checkout@v5
      with:
        fetch-depth: 0
        persist-credentials: false # .git goes into the build.
    - uses: docker/setup-buildx-action@v3
    - uses: docker/login-action@v3
      with:
        registry: ghcr.io
        username: ${{ github.actor }}
        password: ${{ github.token }}
    - uses: docker/build-push-action@v6
      with:
        context: .
        platforms: linux/amd64,linux/arm64
        tags: ghcr.io/shardscaler/shardscaler:${{ github.ref_name }}
        push: true
    - uses: azure/setup-helm@v4
    - run: |
        helm package charts/shardscaler --version "${GITHUB_REF_NAME#v}" --app-version "$GITHUB_REF_NAME"
        helm push shardscaler-*.tgz oci://ghcr.io/shardscaler/charts
