version: "3"

tasks:
  build:
    desc: Build ./speedwave
    env:
      CGO_ENABLED: "0"
    cmd: go build -o speedwave ./cli/speedwave

  test:
    desc: Run the tests; those that need an engine, Redmine or Node say why they skip
    cmd: go test ./... {{.CLI_ARGS}}

  test:all:
    desc: Run the tests beside a throwaway Docker Engine and Redmine (Debian, as root)
    cmds:
      - go mod download
      - scripts/with-engine scripts/with-redmine go test ./... {{.CLI_ARGS}}

  fuzz:
    desc: Run each fuzz target in turn, as in `task fuzz TIME=10s PACKAGES=./hub/...`; by default all, for 2m each
    cmd: scripts/fuzz '{{.TIME | default "2m"}}' '{{.PACKAGES | default "./..."}}' {{.CLI_ARGS}}

  lint:
    desc: Run go vet and golangci-lint
    cmds:
      - go vet ./...
      - golangci-lint run ./...

  bench:
    desc: Measure speed and memory against baselines from the same run
    cmd: go run ./scripts/bench {{.CLI_ARGS}}

  soak:
    desc: Run 100,000 scripts while parts of the stack are killed
    cmd: go run ./scripts/soak {{.CLI_ARGS}}

  release:
    desc: Build the archives for Linux and macOS into dist/
    cmd: scripts/release {{.CLI_ARGS}}
