"""Runs an exported encoder, with ONNX Runtime and tokenizers alone."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suitei.exceptions import Error, InputError

_HINT = "hint: pip install 'suitei[encoder]'"


class Session:
    """Many threads may call it at once. It loads nothing until it is first used."""

    def __init__(
        self, graph: bytes | NDArray[np.uint8], tokenizer: bytes | NDArray[np.uint8]
    ) -> None:
        self._files = graph, tokenizer
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None

    def split(self, text: bytes) -> NDArray[np.int64]:
        """A row for each subword: its id, its first byte and the byte after its last."""
        encoding = self._parts()[1].encode(text.decode(), add_special_tokens=False)
        # Where each character starts, and the text ends.
        starts = np.flatnonzero(np.frombuffer(text + b"\0", np.uint8) & 0xC0 != 0x80)
        ranges = starts[np.array(encoding.offsets, np.int64).reshape(-1, 2)]
        return np.column_stack([np.array(encoding.ids, np.int64), ranges])

    def run(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        """A row for each subword."""
        graph = self._parts()[0]
        try:
            return np.ascontiguousarray(graph.run(["rows"], {"ids": ids})[0], np.float32)
        except Exception as error:  # ONNX Runtime's errors have no base of their own.
            raise InputError(f"the encoder failed: {error}") from None

    def _parts(self) -> tuple[Any, Any]:
        with self._lock:
            self._loaded = self._loaded or _load(*map(bytes, self._files))
            return self._loaded


def _load(graph: bytes, tokenizer_json: bytes) -> tuple[Any, Any]:
    try:
        import onnxruntime
        import tokenizers
    except ImportError as error:
        raise Error(f"the model has an encoder, which needs {error.name}\n{_HINT}") from None
    if not hasattr(tokenizers.Encoding, "offsets"):
        raise Error(f"tokenizers {tokenizers.__version__} does not say where subwords lie\n{_HINT}")

    options = onnxruntime.SessionOptions()
    # The core gives each of its threads a text of its own.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # The core has checked the graph as ONNX, so it must not be read as anything else.
    options.add_session_config_entry("session.load_model_format", "ONNX")
    try:
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        tokenizer = tokenizers.Tokenizer.from_buffer(tokenizer_json)
    except Exception as error:
        raise InputError(
            f"the model's encoder cannot be opened: {error}\n"
            "hint: upgrade onnxruntime and tokenizers to the versions that it was trained with"
        ) from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    # A "[SEP]" or "<s>" that users wrote is text like any other.
    tokenizer.encode_special_tokens = True
    return session, tokenizer
