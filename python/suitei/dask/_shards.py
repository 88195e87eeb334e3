"""The shards that the workers keep while a CRF trains, and their recovery from a lost worker.

A shard cannot be pickled, so every task that reads one is pinned to its worker. Dask would wait
for ever for such a task if that worker died. Hence the driver watches the workers while it waits,
builds a lost shard again from its source, and repeats the step.
"""

import asyncio
import concurrent.futures
import time
import warnings
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import dask
import numpy as np
from distributed import Client, Future, KilledWorker, LocalCluster
from distributed.comm import CommClosedError
from numpy.typing import NDArray

from suitei._core import distributed as steps
from suitei.dask._corpus import Loaded, Source, check_columns, extent_of
from suitei.dask._partitions import FAN_IN, reduce_tree
from suitei.exceptions import Error, InputError, SuiteiWarning, _warn

_T = TypeVar("_T")
Message: TypeAlias = NDArray[np.uint8]
Vector: TypeAlias = NDArray[np.floating[Any]]

_WATCH_SECONDS = 0.5
_WAIT_FOR_WORKERS_SECONDS = 600


class _WorkerLost(Exception):
    pass


@dataclass
class _Shard:
    group: range
    worker: str = ""
    loaded: Future | None = None
    started: bool = False
    tokens: int | None = None


class Shards:
    """One shard for each of the workers that are there at the start.

    Sums go up a tree whose root is the driver. It has two branches however many workers there are,
    which saves a round of transfers over one branch and keeps the driver's traffic constant.
    """

    def __init__(self, client: Client, source: Source, threads: int) -> None:
        self._client, self._source, self._threads = client, source, threads
        # Going through the scheduler doubles the traffic, but only it may be reachable from here.
        self._direct = client.direct_to_workers
        if self._direct is None:
            self._direct = isinstance(client.cluster, LocalCluster) or None
        self._workers = self._await_workers()
        self._shards = [_Shard(group) for group in source.split(len(self._workers))]
        middle = (len(self._shards) + 1) // 2
        self._branches = [half for half in (self._shards[:middle], self._shards[middle:]) if half]
        self._make_plan: Callable[[], Message] | None = None
        self._counts: Message = np.empty(0, np.uint8)
        self._next_review = 0.0
        self._held: list[Future] = []

    def __enter__(self) -> "Shards":
        return self

    def __exit__(self, *exception: object) -> None:
        # A traceback that a notebook keeps must not keep the corpus on the workers.
        for shard in self._shards:
            if shard.loaded is not None:
                shard.loaded.release()

    def summaries(self) -> list[Message]:
        """One for each branch."""

        async def count(branch: list[_Shard]) -> Any:
            parts = [self._on(shard, _count, shard.loaded) for shard in branch]
            return await self._fetch(self._reduce(branch, parts, _add_counts))

        self._counts = _add_counts(*self._persist(lambda: self._watch(map(count, self._branches))))

        async def summarise(branch: list[_Shard]) -> Any:
            sent = zip(branch, await self._send(self._counts, branch), strict=True)
            parts = [self._on(shard, _summarise, shard.loaded, counts) for shard, counts in sent]
            return await self._fetch(self._reduce(branch, parts, _merge_summaries))

        return self._persist(lambda: self._watch(map(summarise, self._branches)))

    def start(self, make_plan: Callable[[], Message]) -> None:
        """The plan is made again for a rebuilt shard, since it is as large as the model."""
        self._make_plan = make_plan
        self._next_review = 0

    def ask(self, method: str, request: Vector, size: int) -> list[tuple[float, Vector]]:
        """Each branch's loss and vector of `size`, summed in an order that no failure changes."""

        async def ask(branch: list[_Shard]) -> Any:
            sent = await self._send(request, branch)
            parts = [
                self._on(shard, _answer, shard.loaded, method, copy, size)
                for shard, copy in zip(branch, sent, strict=True)
            ]
            return await self._fetch(self._reduce(branch, parts, _add))

        return self._persist(lambda: self._watch(map(ask, self._branches)))

    def _persist(self, step: Callable[[], _T]) -> _T:
        for _ in range(1 + dask.config.get("distributed.scheduler.allowed-failures")):
            try:
                if time.monotonic() >= self._next_review:
                    self._review()
                return step()
            except _WorkerLost as lost:
                cause = lost.__cause__
                self._next_review = 0
                time.sleep(_WATCH_SECONDS)  # The scheduler may not have noticed yet.
        raise Error(
            "workers died again and again at the same step\n"
            "hint: their logs say why; if it is memory, add workers and split the data finer"
        ) from cause

    def _review(self) -> None:
        """Gives each shard a live worker, and one of its own as soon as there are enough."""
        self._workers = self._await_workers()
        loads = Counter(dict.fromkeys(self._workers, 0))
        loads.update(shard.worker for shard in self._shards if self._is_alive(shard))
        for shard in self._shards:
            idlest = min(sorted(self._workers), key=loads.__getitem__)
            if self._is_alive(shard):
                if loads[shard.worker] == 1 or loads[idlest] > 0:
                    continue
                loads[shard.worker] -= 1
            elif shard.worker:
                message = f"lost the worker {shard.worker}; rebuilding its shard on {idlest}"
                warnings.warn(message, SuiteiWarning, stacklevel=1)
            loads[idlest] += 1
            shard.worker, shard.started = idlest, False
            shard.loaded = self._source.load(shard.group, idlest, self._threads_on(shard))
        self._start([shard for shard in self._shards if not shard.started])
        crowded = max(loads.values()) > 1
        self._next_review = time.monotonic() + _WATCH_SECONDS if crowded else np.inf

    def _is_alive(self, shard: _Shard) -> bool:
        status = shard.loaded and shard.loaded.status
        return shard.worker in self._workers and status in ("pending", "finished")

    def _start(self, shards: list[_Shard]) -> None:
        if not shards:
            return
        extents = self._watch(self._fetch(self._on(s, extent_of, s.loaded)) for s in shards)
        check_columns(extents)
        for shard, extent in zip(shards, extents, strict=True):
            if shard.tokens not in (None, extent.tokens):
                raise InputError(
                    f"the shard that begins at {extent.place} had {shard.tokens} tokens, and now "
                    f"has {extent.tokens}\nhint: the data must not change while training runs"
                )
            for message in extent.warnings if shard.tokens is None else ():
                _warn(message)
            shard.tokens = extent.tokens
        if self._make_plan is not None:
            self._watch([self._hand_out(self._make_plan(), shards)])
            for shard in shards:
                shard.started = True

    async def _hand_out(self, plan: Message, shards: list[_Shard]) -> None:
        sent = [await self._send(message, shards) for message in (plan, self._counts)]
        await self._fetch(
            [
                self._on(s, _start, s.loaded, *copies, self._threads_on(s))
                for s, *copies in zip(shards, *sent, strict=True)
            ]
        )

    def _threads_on(self, shard: _Shard) -> int:
        return self._threads or self._workers[shard.worker]

    def _await_workers(self) -> dict[str, int]:
        """Their threads, by address."""
        while not (workers := self._client.nthreads()):
            self._client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_SECONDS)
        return dict(workers)

    def _on(self, shard: _Shard, function: Callable[..., Any], *arguments: Any) -> Future:
        future = self._client.submit(function, *arguments, workers=[shard.worker], pure=False)
        self._held.append(future)
        return future

    def _reduce(
        self, branch: list[_Shard], parts: list[Future], function: Callable[..., Any]
    ) -> Future:
        def join(run: Sequence[tuple[_Shard, Future]]) -> tuple[_Shard, Future]:
            host = run[0][0]
            return host, self._on(host, function, *(future for _, future in run))

        return reduce_tree(list(zip(branch, parts, strict=True)), join)[1]

    async def _send(self, array: NDArray[Any], shards: list[_Shard]) -> list[Future]:
        """A copy for each shard to read. One leaves the driver, and tasks pass it down a tree.

        A broadcast would not do, since Dask's memory manager drops replicas while they are made.
        """
        sending = asyncio.ensure_future(
            self._client.scatter(
                array,
                workers=[shards[0].worker],
                direct=self._direct,
                hash=False,
                asynchronous=True,
            )
        )
        try:
            # Stopped halfway, it would leave the array on a worker with no future to release it.
            copies = [await asyncio.shield(sending)]
        except asyncio.CancelledError:
            sending.add_done_callback(_release_when_sent)
            raise
        except (OSError, asyncio.TimeoutError) as error:
            raise _WorkerLost from error
        self._held.append(copies[0])
        for index in range(1, len(shards)):
            source = copies[(index - 1) // FAN_IN]
            has_children = index * FAN_IN + 1 < len(shards)
            copies.append(self._on(shards[index], _pass_on, source) if has_children else source)
        return copies

    async def _fetch(self, futures: Future | list[Future]) -> Any:
        return await self._client.gather(futures, direct=self._direct, asynchronous=True)

    def _watch(self, operations: Iterable[Coroutine[Any, Any, Any]]) -> list[Any]:
        """Runs them side by side on the client's loop, as long as no shard's worker is gone."""
        running = asyncio.run_coroutine_threadsafe(
            self._together(operations), self._client.loop.asyncio_loop
        )
        try:
            while not concurrent.futures.wait([running], _WATCH_SECONDS).done:
                if running.cancelled():
                    break
                if not {shard.worker for shard in self._shards} <= self._client.nthreads().keys():
                    raise _WorkerLost
            return running.result()
        except (concurrent.futures.CancelledError, KilledWorker, CommClosedError) as error:
            raise _WorkerLost from error
        finally:
            running.cancel()

    async def _together(self, operations: Iterable[Coroutine[Any, Any, Any]]) -> list[Any]:
        """Releases the step's futures, which an exception would keep until it is collected."""
        held: list[Future] = []
        self._held = held
        tasks = list(map(asyncio.create_task, operations))
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            for future in held:
                future.release()


def _release_when_sent(sending: "asyncio.Future[Future]") -> None:
    if not sending.cancelled() and sending.exception() is None:
        sending.result().release()


def _pass_on(array: NDArray[Any]) -> NDArray[Any]:
    return array


def _count(loaded: Loaded) -> Message:
    return loaded.shard.counts()


def _add_counts(*counts: Message) -> Message:
    return steps.add_counts(counts)


def _summarise(loaded: Loaded, counts: Message) -> Message:
    return loaded.shard.summary(counts)


def _merge_summaries(*summaries: Message) -> Message:
    return steps.merge_summaries(summaries)


def _start(loaded: Loaded, plan: Message, counts: Message, threads: int) -> None:
    loaded.shard.start(plan, counts, threads)


def _answer(loaded: Loaded, method: str, request: Vector, size: int) -> Any:
    return getattr(loaded.shard, method)(request, size)


def _add(*parts: tuple[float, Vector]) -> tuple[float, Vector]:
    losses, gradients = zip(*parts, strict=True)
    total = gradients[0] + gradients[1]
    for gradient in gradients[2:]:
        total += gradient
    return sum(losses), total
