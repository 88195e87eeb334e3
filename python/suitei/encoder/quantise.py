"""Layers with 8-bit weights, which export as standard ONNX operators."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

_T = TypeVar("_T")


def quantise(model: torch.nn.Module, run: Callable[[], _T]) -> _T:
    """Replaces the model's linear layers and embeddings, after watching their inputs in `run`."""
    peaks: dict[torch.nn.Module, torch.Tensor] = {}

    def watch(layer: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
        peak = inputs[0].abs().flatten(0, -2).amax(0)
        peaks[layer] = torch.maximum(peak, peaks.get(layer, peak))

    linear = [layer for layer in model.modules() if type(layer) is torch.nn.Linear]
    hooks = [layer.register_forward_pre_hook(watch) for layer in linear]
    result = run()
    for hook in hooks:
        hook.remove()
    for name, layer in list(model.named_modules()):
        if layer in peaks:
            model.set_submodule(name, _Linear(layer, peaks[layer]))
        elif layer is model.get_input_embeddings() and type(layer) is torch.nn.Embedding:
            model.set_submodule(name, _Embedding(layer))
    return result


def _codes(matrix: torch.Tensor, top: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Bytes from -top to top and a scale for each row, whose product is nearly the matrix."""
    scales = torch.linalg.vector_norm(matrix, torch.inf, dim=1).clamp(min=1e-12) / top
    blocks = zip(matrix.split(4096), scales.split(4096), strict=True)
    return torch.cat([(x / scale[:, None]).round().to(torch.int8) for x, scale in blocks]), scales


class _Embedding(torch.nn.Module):
    def __init__(self, layer: torch.nn.Embedding) -> None:
        super().__init__()
        codes, scales = _codes(layer.weight, 127)
        self.register_buffer("codes", codes)
        self.register_buffer("scales", scales[:, None])

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        look_up = torch.nn.functional.embedding
        return look_up(ids, self.codes).float() * look_up(ids, self.scales)


class _Linear(torch.nn.Module):
    """The input is rounded to bytes as it comes, with one scale for all its columns.

    A few columns are far larger than the others, which would then keep only two or three bits. With
    r_j the peak of column j over the median peak, the column is divided by sqrt(max(r_j, 1)) and
    its weights are multiplied by that (Xiao et al. 2023). Where that would in turn spoil the
    weights, the largest columns are multiplied apart, as floats (Dettmers et al. 2022).
    """

    def __init__(self, layer: torch.nn.Linear, peaks: torch.Tensor) -> None:
        super().__init__()
        ratios = peaks / peaks.median().clamp(min=1e-6)
        outliers = ratios.topk(min(16, len(ratios)) if ratios.max() > 32 else 0).indices
        smoothing = ratios.clamp(min=1).sqrt()
        # With larger weights, sums of two products would saturate on x86 processors without VNNI.
        codes, scales = _codes(layer.weight * smoothing.index_fill(0, outliers, 0), 64)
        self.register_buffer("shrink", (1 / smoothing).index_fill(0, outliers, 0))
        self.register_buffer("codes", codes.T.contiguous())
        self.register_buffer("scales", scales)
        self.register_buffer("outliers", outliers)
        self.register_buffer("outlier_weights", layer.weight[:, outliers].T.contiguous())
        self.bias = layer.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = _Product.apply(x * self.shrink, self.codes, self.scales)
        y = y if self.bias is None else y + self.bias
        if len(self.outliers) == 0:
            return y
        return y + x.index_select(x.dim() - 1, self.outliers) @ self.outlier_weights


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: torch.Tensor, codes: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
        return x @ codes.float() * scales

    @staticmethod
    def symbolic(graph: Any, x: Any, codes: Any, scales: Any) -> Any:
        """The pattern that ONNX Runtime fuses into one integer kernel."""
        x_codes, x_scale, x_zero = graph.op("DynamicQuantizeLinear", x, outputs=3)
        zero = graph.op("Constant", value_t=torch.zeros((), dtype=torch.int8))
        sums = graph.op("MatMulInteger", x_codes, codes, x_zero, zero)
        as_float = graph.op("Cast", sums, to_i=torch.onnx.TensorProtoDataType.FLOAT)
        return graph.op("Mul", as_float, graph.op("Mul", x_scale, scales))
