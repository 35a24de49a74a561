"""Pure loss functions over gathered rows. They work under `jit`, `grad`, `vmap` and `pmap`.

Shapes are written with B for examples, D for dimensions, T for the tokens of a tile and M for the
rows that a tile is scored against. `...` stands for any leading axes.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from w2vjax.sampling.windows import distance_weights


def negative_sampling_loss(
    centre: ArrayLike, positives: ArrayLike, negatives: ArrayLike, mask: ArrayLike | None = None
) -> Array:
    """Skip-gram with negative sampling (Mikolov et al. 2013), averaged over the batch.

    Args:
        centre: `[B, D]` input vectors.
        positives: `[B, P, D]` output vectors of each centre's context words.
        negatives: `[B, N, D]` output vectors of the words drawn against it.
        mask: `[B, N]`, false for a negative that should not count.
    """
    attract = jax.nn.log_sigmoid(jnp.einsum("bd,bpd->bp", centre, positives))
    repel = jax.nn.log_sigmoid(-jnp.einsum("bd,bnd->bn", centre, negatives))
    if mask is not None:
        repel = jnp.where(mask, repel, 0)
    return -jnp.mean(attract.sum(-1) + repel.sum(-1))


def hierarchical_softmax_loss(hidden: ArrayLike, nodes: ArrayLike, branches: ArrayLike) -> Array:
    """`[B]` minus the log-probability of a word in a binary tree (Morin and Bengio 2005).

    Args:
        hidden: `[B, D]` vectors that predict.
        nodes: `[B, L, D]` vectors of the inner nodes on each word's path.
        branches: `[B, L]`: 1 or -1 for the branch taken, and 0 past the path's end.
    """
    scores = jnp.einsum("bd,bld->bl", hidden, nodes)
    return -jnp.sum(jnp.abs(branches) * jax.nn.log_sigmoid(branches * scores), -1)


def tile_loss(hidden: Array, targets: Array, attract: Array, repel: Array) -> Array:
    """`[...]` the weighted logistic loss of every centre in a tile against every target.

    With the weights below, this is the tile form of both losses above.

    Args:
        hidden: `[..., T, D]`.
        targets: `[..., M, D]`.
        attract: `[..., T, M]` how often each pair counts as true.
        repel: `[..., T, M]` how often each pair counts as false.
    """
    scores = _dots(hidden, targets)
    return jnp.sum((attract + repel) * _softplus(scores) - attract * scores, (-2, -1))


def pair_weights(documents: Array, window: int, ahead: bool = False) -> Array:
    """`[..., T, T]` how often word2vec would pair two tokens of a tile, on average.

    `documents` is `[..., T]`: equal numbers for tokens of one document, and 0 for padding.
    With `ahead`, a pair's weight is divided by its distance, and an earlier context counts less.
    """
    centres, contexts = documents[..., :, None], documents[..., None, :]
    together = (centres == contexts) & (centres != 0)
    return jnp.where(together, distance_weights(window, documents.shape[-1], ahead), 0)


def context_means(inputs: Array, pairs: Array) -> tuple[Array, Array]:
    """CBOW's `[..., T, D]` weighted context means, and pairs in which each predicts its centre."""
    sums = pairs.sum(-1, keepdims=True)
    shares = (pairs / jnp.maximum(sums, 1e-9)).astype(inputs.dtype)
    return shares @ inputs, jnp.eye(pairs.shape[-1], dtype=pairs.dtype) * (sums > 0)


def joined_histories(vectors: Array, documents: Array, length: int) -> Array:
    """`[G, T, length * D]` the vectors before each token, the nearest first.

    `vectors` is `[G, T, D]`. Those outside the token's document, or its tile, are zeros.
    """
    size, earlier = documents.shape[1], []
    for distance in range(1, length + 1):
        is_inside = (jnp.roll(documents, distance, 1) == documents) & (jnp.arange(size) >= distance)
        earlier.append(jnp.roll(vectors, distance, 1) * is_inside[..., None])
    return jnp.concatenate(earlier, -1)


def document_means(vectors: Array, documents: Array, weights: Array) -> Array:
    """`[..., T, D]` for each token, the mean of its document's others by `[..., T]` weights."""
    is_other = (documents[..., None] == documents[..., None, :]) & ~jnp.eye(
        documents.shape[-1], dtype=bool
    )
    return context_means(vectors, is_other * weights[..., None, :])[0]


def negative_weights(pairs: Array, target_ids: Array, negative: int) -> tuple[Array, Array]:
    """`attract` and `repel` that equal `negative` draws a pair, in expectation.

    `target_ids` is `[..., M]`: the tile's own tokens, then the negatives that its centres share.
    A negative never counts against a pair whose target it equals.
    """
    size = pairs.shape[-1]
    tokens, drawn = target_ids[..., :size, None], target_ids[..., None, size:]
    against = pairs @ (tokens != drawn).astype(pairs.dtype) * (negative / drawn.shape[-1])
    return (
        jnp.concatenate([pairs, jnp.zeros_like(against)], -1),
        jnp.concatenate([jnp.zeros_like(pairs), against], -1),
    )


def path_weights(pairs: Array, paths: Array, slots: int) -> tuple[Array, Array]:
    """`attract` and `repel` for hierarchical softmax, over `slots` inner nodes.

    `paths` is `[..., T, L]`: for each choice on a token's path, its node's slot plus 1, negated
    for the second branch; 0 past the path's end.
    """
    numbers = jnp.arange(1, slots + 1)
    first, second = ((paths[..., None] == sign * numbers).any(-2) for sign in (1, -1))
    return pairs @ first.astype(pairs.dtype), pairs @ second.astype(pairs.dtype)


def glove_loss(
    word: Array,
    context: Array,
    word_bias: ArrayLike,
    context_bias: ArrayLike,
    count: ArrayLike,
    x_max: float = 100.0,
    alpha: float = 0.75,
) -> Array:
    """`[...]` GloVe's weighted squared error of each cell (Pennington et al. 2014).

    `word` and `context` are `[..., D]`; the rest are `[...]`. A count of 0 costs nothing.
    """
    count = jnp.asarray(count)
    target = jnp.log(jnp.where(count > 0, count, 1))
    error = jnp.sum(word * context, -1) + word_bias + context_bias - target
    return jnp.where(count > 0, jnp.minimum(1, count / x_max) ** alpha, 0) * error**2


def expected_likelihood_energy(
    mean: Array, variance: Array, other_mean: Array, other_variance: Array
) -> Array:
    """`[..., T, M]` the log of the integral of two Gaussians' product (Vilnis and McCallum 2015).

    Means are `[..., T, D]` and `[..., M, D]`. Variances have the same shapes (diagonal), or 1 in
    place of D (spherical).
    """
    size = mean.shape[-1]
    if variance.shape[-1] == 1:
        both = variance + other_variance.mT
        distance = _sums(mean**2) + _sums(other_mean**2).mT - 2 * _dots(mean, other_mean)
        return -(size * jnp.log(2 * jnp.pi * both) + distance / both) / 2
    both = variance[..., :, None, :] + other_variance[..., None, :, :]
    distances = (mean[..., :, None, :] - other_mean[..., None, :, :]) ** 2
    return -jnp.sum(jnp.log(2 * jnp.pi * both) + distances / both, -1) / 2


def kl_energy(mean: Array, variance: Array, other_mean: Array, other_variance: Array) -> Array:
    """`[..., T, M]` minus KL(other || this), with the shapes of `expected_likelihood_energy`."""
    size, precision = mean.shape[-1], 1 / variance
    if variance.shape[-1] == 1:
        moments = precision * (size * other_variance + _sums(other_mean**2)).mT
    else:
        moments = _dots(precision, other_variance + other_mean**2)
    distance = moments - 2 * _dots(precision * mean, other_mean) + _sums(precision * mean**2)
    log_ratio = _sums(jnp.log(variance)) - _sums(jnp.log(other_variance)).mT
    return -(distance - size + log_ratio * (size / variance.shape[-1])) / 2


def max_margin_loss(true_energy: Array, false_energy: Array, margin: float = 1.0) -> Array:
    """How far each true pair falls short of beating its false pair by `margin`."""
    return jax.nn.relu(margin - true_energy + false_energy)


def sampled_softmax_loss(true_score: Array, rival_scores: Array) -> Array:
    """`[...]` the cross-entropy of picking the true word from among itself and some drawn rivals.

    `rival_scores` is `[..., K]`. If every score has had the log of its word's chance of being
    drawn subtracted, the best scores are those of the full softmax, for any K (Bengio and Senécal
    2008). That holds only if a rival that equals the true word counts like any other.
    """
    return _softplus(jax.nn.logsumexp(rival_scores, -1) - true_score)


def rank_bounds(scores: Array, rival_scores: Array, stands_for: ArrayLike) -> Array:
    """`[..., C]` smooth upper bounds on how many contexts score above each (Ji et al. 2016).

    Args:
        scores: `[..., C]` of a word's own contexts.
        rival_scores: `[..., K]` of contexts that are drawn from the whole vocabulary.
        stands_for: `[..., K]` how many of the vocabulary's contexts each of those stands for.
    """
    leads = (rival_scores[..., None, :] - scores[..., None]) * math.log(2)
    sums = jnp.einsum("...ck,...k->...c", _softplus(leads), stands_for) / math.log(2)
    return jnp.maximum(sums - 1, 0)  # A context's tie with itself adds 1.


def wordrank_loss(rank: Array, scale: float = 100.0, offset: float = 99.0) -> Array:
    """A rank's cost. It is concave, so a context that is far from the top pulls little."""
    return jnp.log2(1 + (rank + offset) / scale)


@jax.custom_jvp
def _softplus(x: Array) -> Array:
    """With `jax.nn.softplus`, a tile's gradient takes a fifth longer on the CPU."""
    return jnp.maximum(x, 0) + jnp.log(1 + jnp.exp(-jnp.abs(x)))


@_softplus.defjvp
def _softplus_and_slope(values: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    (x,), (tangent,) = values, tangents
    decay = jnp.exp(-jnp.abs(x))
    return _softplus(x), tangent * (jnp.where(x >= 0, 1, decay) / (1 + decay))


def _sums(rows: Array) -> Array:
    return rows.sum(-1, keepdims=True)


def _dots(left: Array, right: Array) -> Array:
    return jnp.einsum("...td,...md->...tm", left, right, preferred_element_type=jnp.float32)
