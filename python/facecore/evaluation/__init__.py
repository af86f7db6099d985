"""Protocols, metrics, comparisons and reports."""

from facecore.evaluation import metrics
from facecore.evaluation.comparison import Comparison
from facecore.evaluation.degradation import Degradation
from facecore.evaluation.liveness import measure_liveness
from facecore.evaluation.methods import Method
from facecore.evaluation.papers import PAPERS
from facecore.evaluation.protocols import PROTOCOLS, Protocol, Split
from facecore.evaluation.records import load_splits, read_record, save_splits
from facecore.evaluation.report import write_report
from facecore.evaluation.reproduction import reproduce
from facecore.evaluation.results import Result, paired_test
from facecore.evaluation.runner import compare, evaluate, rerun

__all__ = [
    "PAPERS",
    "PROTOCOLS",
    "Comparison",
    "Degradation",
    "Method",
    "Protocol",
    "Result",
    "Split",
    "compare",
    "evaluate",
    "load_splits",
    "measure_liveness",
    "metrics",
    "paired_test",
    "read_record",
    "reproduce",
    "rerun",
    "save_splits",
    "write_report",
]
