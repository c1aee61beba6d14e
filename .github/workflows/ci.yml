name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    container:
      # The Soft-RoCE guest is made from Debian's kernel packages.
      image: debian:12
      # Docker's defaults block io_uring, and the tests reserve huge pages.
      options: --privileged --ulimit memlock=-1
    steps:
      - name: Install git, without which the checkout is no repository
        run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates git unzip
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          # The release stage builds the last release from the history.
          fetch-depth: 0
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 25
      - uses: gradle/actions/setup-gradle@v4
        with:
          gradle-version: 9.3.1
      - run: .ci/run
