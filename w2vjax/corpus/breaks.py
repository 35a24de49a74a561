"""The id that ends each document. It has a module of its own, so that any other may import it."""

BREAK = -1
