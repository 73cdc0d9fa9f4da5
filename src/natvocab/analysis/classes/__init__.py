"""The natural vocabulary: its shape, its reductions and its graphs (NV 3.6, 4.2)."""
