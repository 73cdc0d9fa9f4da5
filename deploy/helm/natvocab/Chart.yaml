apiVersion: v2
name: natvocab
description: Turn free-form image annotations into objects, meanings and a natural vocabulary.
type: application
version: 0.1.0
appVersion: 0.1.0
# gRPC probes are stable from here on.
kubeVersion: ">=1.27.0-0"
