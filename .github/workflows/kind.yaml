name: kind
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: kind-${{ github.ref }}
  cancel-in-progress: true
jobs:
  chart:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
    - uses: azure/setup-helm@v4
    - run: make e2e-kind
