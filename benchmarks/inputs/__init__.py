"""What the benchmarks and the tests feed to natvocab."""
