"""A thread for work that must not delay gaze."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


class Worker(ThreadPoolExecutor):
    """Runs jobs one at a time, in order. The thread starts with the first job."""

    def __init__(self, name: str) -> None:
        super().__init__(1, name)

    def call[*Arguments, Result](
        self, job: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> asyncio.Future[Result]:
        """Queue a job, and return its result for the event loop to await."""
        return asyncio.get_running_loop().run_in_executor(self, job, *arguments)

    def abandon(self) -> None:
        """Drop the jobs that wait, and do not wait for the one that runs."""
        self.shutdown(wait=False, cancel_futures=True)
