#!/bin/sh
# Numba reads only a cache that it could write to, and the root file system may be read-only.
# So the caches are writable folders of links to the kernels and weights that the image holds.
set -eu
mkdir -p "$XDG_CACHE_HOME"
cp --recursive --symbolic-link --remove-destination /app/cache/. "$XDG_CACHE_HOME"
exec natvocab "$@"
