"""CRFs on a cluster."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import dask
import dask.bag
from distributed import Client

from suitei._core import crf as core
from suitei._core import distributed as steps
from suitei.crf import CRF, Progress
from suitei.crf.fitted import Sequences
from suitei.crf.training import Monitor
from suitei.dask._corpus import Bag, Files, has_columns
from suitei.dask._partitions import list_files, located
from suitei.dask._shards import Shards
from suitei.exceptions import InvalidArgument

_C = TypeVar("_C", bound=CRF)


def fit_crf(
    client: Client,
    crf: _C,
    data: Any,
    *,
    X_dev: Sequences | None = None,
    y_dev: Sequences | None = None,
    callback: Callable[[Progress], bool | None] | None = None,
    **reading: Any,
) -> _C:
    """Trains `crf` as its `fit` would, while the workers keep the corpus, and returns it.

    If a worker dies, its shard is rebuilt and training goes on.

    Args:
        data: Files that the workers can open, as a path, a directory, a glob pattern or a list of
            those; or a Dask bag of `(tokens, labels)` or `(tokens, labels, weight)`.
        X_dev, y_dev, callback: As for `CRF.fit`. They stay on this machine.
        reading: For files: `format` ("columns", "conllu" or "crfsuite"), and the `encoding`,
            `label_field`, `unknown_label`, `label_separator` and `allowed_column` of the readers.
    """
    paths = [] if _is_bag(data, reading) else list_files(data)
    job = crf._job(**reading)
    job.set_files(paths, [])
    job.set_dev_sequences(X_dev, y_dev)
    if not paths and crf.template is None:
        job.set_has_columns(has_columns(client, data))

    def train(template: core.Template, options: core.TrainOptions) -> core.TrainResult:
        source = Files(client, paths, template, reading) if paths else Bag(client, data, template)
        with Shards(client, source, crf._threads()) as shards:
            coordinator = steps.Coordinator(shards.summaries(), options)
            shards.start(coordinator.plan)
            return coordinator.train(shards.ask)

    with Monitor(crf.verbose, callback) as monitor:
        return crf._adopt(job.train_on(train, monitor), job, monitor)


def tag(crf: CRF, data: Any, **reading: Any) -> Any:
    """A lazy bag with the list of labels of each sequence, in order.

    Args:
        data: A bag of sequences of tokens, or files as for `fit_crf`, with or without labels.
    """
    model = dask.delayed(_for_workers(crf), pure=False)
    if _is_bag(data, reading):
        work = dask.delayed(_tag_partition, pure=False)
        parts = [work(model, part, index) for index, part in enumerate(data.to_delayed())]
    else:
        core.ReadOptions(**reading)
        work = dask.delayed(_tag_file, pure=False)
        parts = [work(model, path, reading) for path in list_files(data)]
    return dask.bag.from_delayed(parts)


def _is_bag(data: Any, reading: Mapping[str, Any]) -> bool:
    if not isinstance(data, dask.bag.Bag):
        return False
    if reading:
        raise InvalidArgument(f"{', '.join(reading)}: only files are read with options, not a bag")
    return True


def _for_workers(crf: CRF) -> CRF:
    """A copy that later changes cannot reach. Dask already runs a task on each core."""
    crf._tagger()
    copy = type(crf)(**crf.get_params()).set_params(threads=crf.threads or 1)
    copy._model = crf._model
    return copy


def _tag_partition(crf: CRF, sequences: Sequences, index: int) -> list[list[str]]:
    with located(f"partition {index}"):
        return crf.predict(sequences)


def _tag_file(crf: CRF, path: Path, reading: Mapping[str, Any]) -> list[list[str]]:
    options = core.ReadOptions(**reading)
    options.model, options.labelled, options.threads = crf._model, False, crf._threads()
    reader = core.Reader(path, options)
    labels = []
    with located(os.fspath(path)):
        while batch := reader.read():
            X, _, allowed, _ = zip(*batch, strict=True)
            labels += crf.predict(X, allowed=allowed)
    return labels
