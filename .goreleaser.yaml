# Packs the release archive for the machine that it runs on, into target/dist:
#
#     goreleaser release --snapshot --clean
#
# The release workflow sets LOGQUET_BUILT, to pack the very program that maturin has put into the wheel.
version: 2
project_name: logquet
dist: target/dist

env:
  - PROGRAM={{ envOrDefault "CARGO_TARGET_DIR" "target" }}/release/logquet

before:
  hooks:
    - '{{ if isEnvSet "LOGQUET_BUILT" }}true{{ else }}cargo build --release --locked{{ end }}'
    - rm -rf target/archive
    - mkdir -p target/archive/completions
    - cp "{{ .Env.PROGRAM }}" target/archive/logquet
    - target/archive/logquet man target/archive/man
    - sh -c 'target/archive/logquet completions bash > target/archive/completions/logquet.bash'
    - sh -c 'target/archive/logquet completions zsh > target/archive/completions/_logquet'
    - sh -c 'target/archive/logquet completions fish > target/archive/completions/logquet.fish'

# GoReleaser's own Rust builder names a --target, and so would compile everything a second time.
builds:
  - builder: rust
    skip: true

archives:
  - meta: true
    name_template: "{{ .ProjectName }}-{{ .Runtime.Goos }}-{{ .Runtime.Goarch }}"
    wrap_in_directory: true
    files:
      - { src: target/archive/logquet, dst: ., strip_parent: true }
      - { src: target/archive/completions, dst: completions }
      - { src: target/archive/man, dst: man }
      - LICENSE
      - README.md
      - docs
      - examples

checksum:
  name_template: "{{ .ProjectName }}-{{ .Runtime.Goos }}-{{ .Runtime.Goarch }}.sha256"
