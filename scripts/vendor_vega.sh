#!/bin/sh
# Copy Vega and Vega-Lite, with their licences, from their npm packages into the report's folder.
set -eu
target="$(cd "$(dirname "$0")/.." && pwd)/src/natvocab/report/vendor"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
for package in vega@6.4.0 vega-lite@6.4.3; do
  name="${package%@*}"
  tar -xzf "$(npm pack --silent "$package")"
  # The page has no source maps for a browser to look for.
  sed '/^\/\/# sourceMappingURL=/d' "package/build/$name.min.js" > "$target/$name.min.js"
  cp package/LICENSE "$target/$name.LICENSE"
  rm -r package
done
