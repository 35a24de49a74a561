"""Launch scripts for the benchmarks and the study. Run them from the checkout."""
