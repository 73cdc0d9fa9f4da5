#!/bin/sh
# Usage: with_programs.sh PROGRAM... -- COMMAND...
# Run a command after installing whichever of the programs is missing.
# conda-forge comes first, since it installs into .tools/ and needs no root.
set -eu
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"

has() { command -v "$1" >/dev/null 2>&1; }

add_to_path() {
    for folder in "$tools"/*/bin /usr/lib/postgresql/*/bin; do
        if [ -d "$folder" ]; then PATH="$PATH:$folder"; fi
    done
}

from_conda() {
    for conda in micromamba mamba conda; do
        if has "$conda"; then
            "$conda" create --yes --quiet --prefix "$tools/$1" --override-channels --channel conda-forge "$1"
            return
        fi
    done
    return 1
}

from_system() {
    if has brew; then
        brew install "${1%-server}"
    elif has apt-get; then
        sudo=$([ "$(id -u)" = 0 ] || echo sudo)
        $sudo apt-get update --quiet && $sudo env DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes "$1"
    else
        return 1
    fi
}

# conda-forge's build lacks promtool, and installing Debian's would start a server. So it is only unpacked.
unpack_prometheus() (
    [ "$(id -u)" != 0 ] || apt-get update --quiet
    mkdir -p "$tools/prometheus" && cd "$tools/prometheus" && apt-get download --quiet prometheus &&
        dpkg-deb --extract prometheus_*.deb . && rm prometheus_*.deb && ln -sfn usr/bin bin
)

add_to_path
while [ "$1" != -- ]; do
    if ! has "$1" && ! { [ "$1" = redis-server ] && has valkey-server; }; then
        case $1 in
            bwrap) package=bubblewrap ;;
            helm) package=kubernetes-helm ;;
            initdb) package=postgresql ;;
            kube-apiserver) package=kubernetes-server ;;
            kubectl) package=kubernetes-client ;;
            *) package=$1 ;;
        esac
        echo "Installing $package" >&2
        # Under root, PostgreSQL runs as nobody, who may not be able to read this folder.
        { [ "$package" = postgresql ] && [ "$(id -u)" = 0 ] && from_system "$package"; } ||
            { [ "$package" = prometheus ] && has apt-get && unpack_prometheus; } ||
            from_conda "$package" || from_system "$package" || {
            echo "Cannot install $package. Install it yourself, and put $1 on PATH." >&2
            exit 1
        }
        add_to_path
    fi
    shift
done
shift
exec "$@"
