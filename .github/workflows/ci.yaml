name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    container: python:3.12-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run
