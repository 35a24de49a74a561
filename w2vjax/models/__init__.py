"""The models: frozen, validated settings that state their tables, batches and loss."""

from w2vjax.models.word2vec import CBOW, SkipGram

__all__ = ["CBOW", "SkipGram"]
