version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        - (io.Closer).Close
    misspell:
      mode: restricted
    depguard:
      # Imports point down: cmd, tui, client | relay, storage, protocol, crypto, assets.
      # Tests may import both sides.
      rules:
        tui:
          files: ["${base-path}/tui/**", "!$test"]
          deny:
            - { pkg: github.com/godwit-im/godwit/cmd, desc: imports point down }
            - { pkg: github.com/godwit-im/godwit/storage, desc: the screen does no I/O but through the engine }
        client:
          files: ["${base-path}/client/**", "!$test"]
          deny:
            - { pkg: github.com/godwit-im/godwit/cmd, desc: imports point down }
            - { pkg: github.com/godwit-im/godwit/tui, desc: imports point down }
            - { pkg: github.com/godwit-im/godwit/relay, desc: client and relay never import each other }
        flows:
          files:
            - "${base-path}/tui/internal/{action,table,follow,people,rooms,account,chats,messages,preferences,staying,welcome}/**"
            - "!$test"
          deny:
            - { pkg: github.com/charmbracelet/bubbletea, desc: plain mode presents the same flows }
            - { pkg: github.com/godwit-im/godwit/tui/internal/ui, desc: plain mode presents the same flows }
            - { pkg: github.com/godwit-im/godwit/tui/internal/present, desc: plain mode presents the same flows }
            - { pkg: github.com/godwit-im/godwit/tui/internal/dialog, desc: plain mode presents the same flows }
        features:
          files: ["${base-path}/client/internal/**", "!${base-path}/client/internal/benchdata/**", "!$test"]
          deny:
            - { pkg: github.com/godwit-im/godwit/client/internal/engine, desc: no feature imports the wiring }
            - { pkg: "github.com/godwit-im/godwit/client$", desc: no feature imports the facade }
        relay:
          files: ["${base-path}/relay/**", "!$test"]
          deny:
            - { pkg: github.com/godwit-im/godwit/cmd, desc: imports point down }
            - { pkg: github.com/godwit-im/godwit/tui, desc: imports point down }
            - { pkg: github.com/godwit-im/godwit/client, desc: client and relay never import each other }
        relay-parts:
          files: ["${base-path}/relay/internal/**", "!$test"]
          deny:
            - { pkg: "github.com/godwit-im/godwit/relay$", desc: no part imports the wiring }
            - { pkg: github.com/godwit-im/godwit/relay/internal/modules, desc: only package relay imports a module; take an interface }
        product:
          files: ["$all", "!${base-path}/test/**", "!$test"]
          deny:
            - { pkg: github.com/godwit-im/godwit/test, desc: only tests import what lies above client and relay }
        storage:
          files:
            - "${base-path}/storage/**"
            - "${base-path}/protocol/**"
            - "${base-path}/crypto/**"
            - "${base-path}/assets/**"
            - "!$test"
          deny:
            - { pkg: github.com/godwit-im/godwit/cmd, desc: imports point down }
            - { pkg: github.com/godwit-im/godwit/tui, desc: imports point down }
            - { pkg: github.com/godwit-im/godwit/client, desc: imports point down }
            - { pkg: github.com/godwit-im/godwit/relay, desc: imports point down }
        protocol:
          files: ["${base-path}/protocol/**", "${base-path}/crypto/**", "${base-path}/assets/**", "!$test"]
          deny:
            - { pkg: github.com/godwit-im/godwit/storage, desc: imports point down }
            - { pkg: github.com/godwit-im/godwit/internal, desc: these packages do no I/O }
        crypto:
          files: ["${base-path}/crypto/**", "${base-path}/assets/**", "!$test"]
          deny:
            - { pkg: github.com/godwit-im/godwit/protocol, desc: imports point down }
        assets:
          files: ["${base-path}/assets/**", "!$test"]
          deny:
            - { pkg: github.com/godwit-im/godwit/crypto, desc: imports point down }
        shared:
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - { pkg: github.com/godwit-im/godwit/client, desc: both sides import these packages }
            - { pkg: github.com/godwit-im/godwit/relay, desc: both sides import these packages }
            - { pkg: github.com/godwit-im/godwit/tui, desc: both sides import these packages }
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
