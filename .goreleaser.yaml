# See docs/releasing.md.
version: 2
project_name: godwit

before:
  hooks:
    - go run ./cmd/godwit/internal/manual build

builds:
  - main: ./cmd/godwit
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w -X github.com/godwit-im/godwit/cmd/godwit/internal/command.releaseVersion=v{{ .Version }}
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - format_overrides:
      - { goos: windows, formats: [zip] }
    files:
      - LICENSE
      - README*
      - docs/**
      - { src: build/man/*, dst: man, strip_parent: true }
      - { src: build/completions/*, dst: completions, strip_parent: true }

nfpms:
  - formats: [deb]
    maintainer: The Godwit authors
    section: net
    recommends: [tor]
    license: MIT
    description: |-
      End-to-end-encrypted messenger for the terminal, and its relay
      Godwit speaks the Meshline protocol. One binary is the full-screen client,
      its commands for scripts, and the relay.
    contents:
      - { src: build/man/*, dst: /usr/share/man/man1/ }
      - { src: build/completions/godwit.bash, dst: /usr/share/bash-completion/completions/godwit }
      - { src: build/completions/_godwit, dst: /usr/share/zsh/vendor-completions/_godwit }
      - { src: build/completions/godwit.fish, dst: /usr/share/fish/vendor_completions.d/godwit.fish }
      - { src: docs, dst: /usr/share/doc/godwit, type: tree }
      - { src: LICENSE, dst: /usr/share/doc/godwit/copyright }

changelog:
  use: git

# The files are built here and published by hand.
release:
  disable: true
