"""Which marks of an image belong to one object (NV 3.3)."""

from natvocab.cluster.objects import cluster

__all__ = ["cluster"]
