"""Sequence labelling with linear-chain CRFs."""

from suitei.crf.audit import Audit, Doubt
from suitei.crf.document import Document, TextEntity, Token
from suitei.crf.estimator import CRF
from suitei.crf.fitted import RankedSequence
from suitei.crf.prediction import Contribution, Entity, Feature, Labelling, Prediction, Uncertainty
from suitei.crf.readers import Dataset, read_columns, read_conllu, read_crfsuite
from suitei.crf.tagger import Tagger
from suitei.crf.training import Progress, SamplerDiagnostics, Trial

__all__ = [
    "CRF",
    "Audit",
    "Contribution",
    "Dataset",
    "Document",
    "Doubt",
    "Entity",
    "Feature",
    "Labelling",
    "Prediction",
    "Progress",
    "RankedSequence",
    "SamplerDiagnostics",
    "Tagger",
    "TextEntity",
    "Token",
    "Trial",
    "Uncertainty",
    "read_columns",
    "read_conllu",
    "read_crfsuite",
]
