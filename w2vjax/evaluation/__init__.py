"""Scores for vectors on word analogies and word similarity."""

from w2vjax.evaluation.report import Accuracy, AnalogyScore, Report, SimilarityScore
from w2vjax.evaluation.scoring import evaluate, score_analogies, score_similarity

__all__ = [
    "Accuracy",
    "AnalogyScore",
    "Report",
    "SimilarityScore",
    "evaluate",
    "score_analogies",
    "score_similarity",
]
