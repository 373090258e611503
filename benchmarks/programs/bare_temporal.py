"""Runs COUNT workflows of 8 no-op activities on the Temporal server at ADDRESS, and prints how many ended a second."""

import asyncio
import sys
import time
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

_ACTIVITIES = 8
_AT_ONCE = 32


@activity.defn
async def nothing() -> None:
    pass


@workflow.defn
class Steps:
    @workflow.run
    async def run(self) -> None:
        for _ in range(_ACTIVITIES):
            await workflow.execute_activity(nothing, start_to_close_timeout=timedelta(minutes=1))


async def main(address: str, count: int) -> None:
    client, slots = await Client.connect(address), asyncio.Semaphore(_AT_ONCE)

    async def run(name: str) -> None:
        async with slots:
            await client.execute_workflow(Steps.run, id=name, task_queue="bare")

    runner = UnsandboxedWorkflowRunner()  # the faster one
    async with Worker(client, task_queue="bare", workflows=[Steps], activities=[nothing], workflow_runner=runner):
        await run("warm-up")
        started = time.perf_counter()
        await asyncio.gather(*(run(f"steps-{number}") for number in range(count)))
        print(count / (time.perf_counter() - started))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
