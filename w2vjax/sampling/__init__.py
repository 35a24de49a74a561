"""Batches made on the host. Each chunk depends on the seed, the epoch and its index alone."""
