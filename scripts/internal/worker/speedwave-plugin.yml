version: 1
name: mock
description: The MCP server that the soak and the benchmarks put behind the hub.
go: .
secrets:
  - name: MOCK_KEY
    help: A made-up credential, which the worker is careless with
    required: true
