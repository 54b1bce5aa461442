"""Overlapping a loop with its input and its output, through threads and bounded queues."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from queue import Empty, Queue

_JOIN_TIMEOUT_SECONDS = 1


def prefetch_items[T](items: Generator[T, None, None], queue_size: int) -> Generator[T, None, None]:
    """Yield `items`, which a thread produces up to `queue_size` ahead, and raise what it raises.

    The thread is a daemon, so that closing this generator does not wait for a blocked network read.
    """
    queue: Queue[tuple[T] | BaseException | None] = Queue(queue_size)
    is_closed = threading.Event()

    def produce_items() -> None:
        try:
            with closing(items):
                for item in items:
                    queue.put((item,))
                    if is_closed.is_set():
                        return
            queue.put(None)
        except BaseException as error:
            queue.put(error)

    thread = threading.Thread(target=produce_items, daemon=True)
    thread.start()
    try:
        while (entry := queue.get()) is not None:
            if isinstance(entry, BaseException):
                raise entry
            yield entry[0]
    finally:
        is_closed.set()
        with suppress(Empty):
            queue.get_nowait()  # unblocks the producer's last `put`
        thread.join(_JOIN_TIMEOUT_SECONDS)


@contextmanager
def run_in_background[**P](function: Callable[P, None], queue_size: int) -> Iterator[Callable[P, None]]:
    """Yield a function that queues a call of `function`, and blocks while `queue_size` calls are pending.

    One thread runs the calls in order, so KeyboardInterrupt never splits one. All of them finish before the block
    exits. The exception of a call cancels the later ones, and is raised by a later call, or on exit.
    """
    futures: deque[Future[None]] = deque()

    def run_call(previous: Future[None] | None, call: Callable[[], None]) -> None:
        if previous:
            previous.result()
        call()

    def submit_call(*arguments: P.args, **keywords: P.kwargs) -> None:
        if len(futures) >= queue_size:
            futures[0].result()
            futures.popleft()
        futures.append(
            executor.submit(run_call, futures[-1] if futures else None, partial(function, *arguments, **keywords))
        )

    try:
        with ThreadPoolExecutor(1) as executor:
            yield submit_call
    finally:
        for future in futures:
            future.result()
