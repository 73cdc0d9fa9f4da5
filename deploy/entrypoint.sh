#!/bin/sh
# The root file system may be read-only, so the cache is a writable folder of links to the image's weights.
set -eu
mkdir -p "$XDG_CACHE_HOME"
cp --recursive --symbolic-link --remove-destination /app/cache/. "$XDG_CACHE_HOME"
exec natvocab "$@"
