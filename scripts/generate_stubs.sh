#!/bin/sh
# Lint protos/, and write its Python stubs under the given folder. Run from the project's root.
set -eu
buf lint protos
buf format --diff --exit-code protos
python -m grpc_tools.protoc -I protos --python_out="$1" --grpc_python_out="$1" \
    --mypy_out="quiet:$1" --mypy_grpc_out="quiet:$1" protos/natvocab/v1/*.proto
