"""HTTP: plain JSON submissions, platforms' webhooks, and connectors that pull from them."""
