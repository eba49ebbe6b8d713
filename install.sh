#!/bin/sh
# Builds agentegrity, installs it and registers it with the hosts on this machine.
set -eu

usage="usage: ./install.sh [--prefix DIR]   (installs DIR/bin/agentegrity; DIR is ~/.local unless given)"
prefix="$HOME/.local"
case "$#:${1:-}" in
    0:) ;;
    2:--prefix) prefix="$2" ;;
    1:--prefix=*) prefix="${1#--prefix=}" ;;
    1:-h | 1:--help) echo "$usage"; exit 0 ;;
    *) echo "$usage" >&2; exit 2 ;;
esac

PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"
if ! cargo --version >/dev/null 2>&1; then
    echo "agentegrity is built with Rust 1.100 or later, which is not set up here." >&2
    echo "Install it from https://rustup.rs (or run 'rustup default stable'), then run ./install.sh again." >&2
    exit 1
fi
if ! command -v cc >/dev/null; then
    echo "SQLite needs a C compiler: 'sudo apt install build-essential' or 'xcode-select --install'." >&2
    exit 1
fi

source="$(cd "$(dirname "$0")" && pwd)"
target="${CARGO_TARGET_DIR:-$source/target}"
echo "Building agentegrity; the first build takes a few minutes."
(cd "$source" && cargo build --release --locked --target-dir "$target")

mkdir -p "$prefix/bin"
bin="$(cd "$prefix/bin" && pwd)"
# Renamed into place, so that a running session never starts half a binary.
cp "$target/release/agentegrity" "$bin/agentegrity.new"
mv -f "$bin/agentegrity.new" "$bin/agentegrity"
echo "Installed $bin/agentegrity"
case ":$PATH:" in
    *":$bin:"*) ;;
    *) echo "Add $bin to your PATH to run it by name. The hooks do not need that." ;;
esac
echo
exec "$bin/agentegrity" install
