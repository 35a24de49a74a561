"""The ways to take a step: the CPU kernel, and XLA with whole tables or row by row."""
