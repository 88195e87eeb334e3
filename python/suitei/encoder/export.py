"""Fetches a pretrained encoder, and turns its lower layers into an 8-bit ONNX graph."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from suitei._display import _is_interactive
from suitei.exceptions import Error, InputError, InvalidArgument

try:
    import onnx  # noqa: F401  PyTorch's exporter needs it.
    import torch
    import transformers
except ImportError as error:
    raise Error(
        f"training with an encoder needs {error.name}\nhint: pip install 'suitei[encoder-train]'"
    ) from None

from suitei.encoder.quantise import quantise

# The text on which the sizes of the encoder's activations are measured. The few dimensions that
# are far larger than the rest are so on any text, so it need not be like the user's.
_SAMPLE = (
    "The harbour was quiet when Marta Okafor arrived from Lisbon on 14 March 2019. She had "
    "worked at Northwind Ltd. for six years, and didn't expect much of the meeting. \"We'll see,\" "
    "she said. Prices rose by 3.5% in the second quarter, according to the central bank, while "
    "exports of steel, wheat and machine tools fell sharply.",
    "honestly i'd just get the cheaper one lol, mine broke after 2 weeks and they never replied :( "
    "has anyone tried the new model? My brother says it's great but way too heavy for travel!",
    "Patients (n = 212) were given 40 mg daily, and samples were stored at -80 C until analysis. "
    "Chop two onions, add a cup of rice and simmer gently. The court held that the contract was "
    "void. In the old house by the river, children played music through the long winter evenings.",
)


class Exported(NamedTuple):
    """As suitei::crf::ExportedEncoder."""

    graph: bytes
    tokenizer: str
    width: int
    window: int
    layer: int


class _Rows(torch.nn.Module):
    """From subword ids to a standardised vector for each."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__()
        self.model = model
        marked = tokenizer("a", return_special_tokens_mask=True)
        ids, mask = marked["input_ids"], marked["special_tokens_mask"]
        self.before = ids[: mask.index(0)]
        self.after = ids[len(mask) - mask[::-1].index(0) :]
        self.mean, self.scale = torch.zeros(()), torch.ones(())

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        before, after = (torch.tensor(part, dtype=ids.dtype) for part in (self.before, self.after))
        states = self.model(input_ids=torch.cat([before, ids, after])[None])[0][0]
        return (states[len(self.before) : -len(self.after) or None] - self.mean) * self.scale


def fetch(name: str, layer: int) -> Exported:
    """`name` is a Hugging Face name or a folder. A `layer` of 0 is two thirds of the way up."""
    with _quietly(), torch.no_grad():
        model, tokenizer = _load(name, layer)
        rows = _Rows(model, tokenizer).eval()
        # RoBERTa and its kin do not use their first two positions.
        positions = getattr(model.config, "max_position_embeddings", 514) - 2
        window = min(positions, tokenizer.model_max_length, 512) - len(rows.before + rows.after)
        samples = [
            torch.tensor(tokenizer(text, add_special_tokens=False)["input_ids"][:window])
            for text in _SAMPLE
        ]
        try:
            states = torch.cat(quantise(model, lambda: list(map(rows, samples))))
            rows.mean, rows.scale = states.mean(0), 1 / states.std(0).clamp(min=1e-6)
            graph = _trace(rows, samples[0])
        except Exception as error:
            raise InputError(
                f"{name}: cannot export this {model.config.model_type} model: {_brief(error)}\n"
                "hint: choose an encoder of text that is like BERT, such as FacebookAI/roberta-base"
            ) from error
    tokenizer_json = tokenizer.backend_tokenizer.to_str()
    return Exported(graph, tokenizer_json, states.shape[1], window, model.config.num_hidden_layers)


def _load(name: str, layer: int) -> tuple[Any, Any]:
    """Never runs a repository's own code, and never opens its pickles."""
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        _cut(config, name, layer)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model, loading = transformers.AutoModel.from_pretrained(
            name,
            config=config,
            trust_remote_code=False,
            use_safetensors=True,
            attn_implementation="eager",
            output_loading_info=True,
        )
    except Error:
        raise
    except Exception as error:
        raise InputError(f"cannot load the encoder '{name}': {_diagnosis(name, error)}") from error
    if lacking := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
        raise InputError(f"{name}: its weights lack {lacking[0]}")
    # Where a tokeniser's files are missing, transformers makes one of the special tokens alone.
    if not tokenizer.is_fast or len(tokenizer) <= 2 * len(tokenizer.all_special_ids):
        raise InputError(
            f"{name}: it has no tokeniser that the library tokenizers can run\n"
            "hint: choose an encoder that comes with a tokenizer.json"
        )
    return model.float().eval(), tokenizer


def _cut(config: Any, name: str, layer: int) -> None:
    depth = getattr(config, "num_hidden_layers", None)
    if depth is None or getattr(config, "is_encoder_decoder", False):
        raise InputError(
            f"{name}: a {config.model_type} model is not an encoder like BERT\n"
            "hint: try FacebookAI/roberta-base, or FacebookAI/xlm-roberta-base for other languages"
        )
    if layer > depth:
        raise InvalidArgument(f"encoder_layer is {layer}, but {name} has {depth} layers")
    config.num_hidden_layers = layer or max(1, round(2 * depth / 3))
    config.use_cache = False
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[: config.num_hidden_layers]


def _diagnosis(name: str, error: Exception) -> str:
    text = _brief(error)
    if "remote_code" in str(error):
        return "it needs code of its own, which suitei never runs\nhint: choose another encoder"
    if "safetensors" in text:
        return f"{text}\nhint: suitei opens no pickle, so the weights must be in safetensors"
    if Path(name).is_dir():
        return f"{text}\nhint: give a folder that save_pretrained wrote, for model and tokeniser"
    return (
        f"{text}\nhint: check the name, which is like FacebookAI/roberta-base, and that Hugging "
        "Face can be reached; without a network, give a folder that holds the encoder"
    )


def _brief(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _trace(rows: _Rows, ids: torch.Tensor) -> bytes:
    """By tracing, which takes a few seconds where torch.export takes a good part of a minute."""
    graph = io.BytesIO()
    torch.onnx.export(
        rows,
        (ids,),
        graph,
        input_names=["ids"],
        output_names=["rows"],
        dynamic_axes={"ids": {0: "subwords"}, "rows": {0: "subwords"}},
        opset_version=20,
        dynamo=False,
    )
    return graph.getvalue()


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Hides the notes on the layers that were cut off, and on tracing; and bars, from a log."""
    logging = transformers.utils.logging
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if has_bars and not _is_interactive():
        logging.disable_progress_bar()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()
