"""The Huffman tree of hierarchical softmax, and the part of it that a tile touches."""

import numpy as np

from w2vjax.caching.compiling import kernel
from w2vjax.sampling.batches import Batch
from w2vjax.system import memory


def huffman_paths(counts: np.ndarray) -> np.ndarray:
    """`[words, depth]` choices from each word up to the root, padded with 0.

    A choice is its inner node's number plus 1, negated where the path takes the second branch.
    """
    order = np.argsort(counts, kind="stable")
    above = np.zeros(2 * len(counts) - 1, np.int32)
    _merge(np.concatenate([counts[order], np.zeros(len(counts) - 1, counts.dtype)]), above)
    levels = [above[np.argsort(order)]]
    while (parents := above[np.abs(levels[-1]) + len(counts) - 1] * (levels[-1] != 0)).any():
        levels.append(parents)
        memory.require((len(levels) + 4) * parents.nbytes, "The Huffman tree", "Lower max_vocab.")
    return np.stack(levels, axis=1)


@kernel
def _merge(weights: np.ndarray, above: np.ndarray) -> None:
    """Leaves come first and rise, and so do the nodes made from them: two queues, no heap."""
    leaves = (len(weights) + 1) // 2
    leaf, inner = 0, leaves
    for node in range(leaves, len(weights)):
        for sign in (1, -1):
            if leaf < leaves and (inner == node or weights[leaf] <= weights[inner]):
                child, leaf = leaf, leaf + 1
            else:
                child, inner = inner, inner + 1
            weights[node] += weights[child]
            above[child] = sign * (node - leaves + 1)


class TreePaths:
    """Makes `"output"`, a tile's distinct nodes, and `"paths"`, its choices by their slots."""

    least_tile = 16
    chunk_tokens = 2**17  # Paths take ten times the memory of negatives.

    def __init__(self, counts: np.ndarray) -> None:
        self._paths = huffman_paths(counts)

    def __call__(self, tokens: np.ndarray, random: np.random.Generator) -> Batch:
        tiles, size = tokens.shape
        words, depth = self._paths.shape
        nodes = np.full((tiles, size * depth), -1, np.int32)
        paths = np.zeros((tiles, size, depth), np.int16 if size * depth < 2**15 else np.int32)
        _list_nodes(tokens, self._paths, np.zeros(words, np.int32), nodes, paths)
        return {"output": nodes, "paths": paths}


@kernel
def _list_nodes(
    tokens: np.ndarray, tree: np.ndarray, slots: np.ndarray, nodes: np.ndarray, paths: np.ndarray
) -> None:
    for tile in range(len(tokens)):
        used = 0
        for i in range(tokens.shape[1]):
            if tokens[tile, i] < 0:
                continue
            for level, choice in enumerate(tree[np.uint32(tokens[tile, i])]):
                if choice == 0:
                    break
                node = np.uint32(abs(choice) - 1)
                # A slot may be left over from another tile. Arithmetic spares a hard branch.
                slot = slots[node]
                is_new = nodes[tile, np.uint32(slot)] != node
                slots[node] = slot = slot + is_new * (used - slot)
                nodes[tile, np.uint32(slot)] = node
                used += is_new
                paths[tile, i, level] = (slot + 1) * (1 - 2 * (choice < 0))
