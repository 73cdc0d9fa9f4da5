#!/usr/bin/env bash
# Give a Python environment spaCy's small English model, which is not on PyPI.
set -euo pipefail
python=$1
"$python" -c 'import importlib.metadata as m; m.version("en_core_web_sm")' 2>/dev/null && exit
if command -v micromamba >/dev/null; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  micromamba create --quiet --yes --no-deps --prefix "$scratch/model" --channel conda-forge spacy-model-en_core_web_sm
  packages=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  find "$scratch/model" -type d -name 'en_core_web_sm*' -prune -exec cp -RL {} "$packages" \;
else
  "$python" -m spacy download en_core_web_sm
fi
