"""The names that python-crfsuite keeps in its extension module."""

from suitei.compat.pycrfsuite._items import ItemSequence
from suitei.compat.pycrfsuite._tagger import Tagger
from suitei.compat.pycrfsuite._trainer import BaseTrainer, Trainer

__all__ = ["CRFSUITE_VERSION", "BaseTrainer", "CRFSuiteError", "ItemSequence", "Tagger", "Trainer"]

CRFSUITE_VERSION = "0.12.2"


class CRFSuiteError(Exception):
    """A status code of CRFsuite. For code that catches it: suitei's errors name their cause."""

    def __init__(self, code: int) -> None:
        super().__init__(code)
        self.code = code
