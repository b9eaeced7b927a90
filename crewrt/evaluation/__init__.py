"""Telling whether a change made a crew or a flow better: run it on cases, check its answers, and compare."""

from crewrt.evaluation.cases import Case
from crewrt.evaluation.evaluating import aevaluate, evaluate
from crewrt.evaluation.options import EvaluationOptions, Progress
from crewrt.evaluation.results import CaseResult, CaseRun, Change, Comparison, Evaluation

__all__ = [
    "Case",
    "CaseResult",
    "CaseRun",
    "Change",
    "Comparison",
    "Evaluation",
    "EvaluationOptions",
    "Progress",
    "aevaluate",
    "evaluate",
]
