"""The vocab service: the store, the ledger of stale images, and the live vocabulary."""
