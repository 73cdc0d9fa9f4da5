"""A submission's way: `writes`, the `ledger`, `tallies` and `strings`, and out through `snapshots`."""
