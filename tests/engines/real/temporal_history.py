"""Runs plain nights on Temporal. It takes the address, and how many."""

import asyncio
import sys

import orders
from temporal_workflows import QUEUE, NightlySales, add_up, count_shop, list_shops
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker


async def main(address, count):
    client = await Client.connect(address)
    code = {"workflows": [NightlySales], "activities": [list_shops, count_shop, add_up]}
    async with Worker(client, task_queue=QUEUE, workflow_runner=UnsandboxedWorkflowRunner(), **code):
        for night in orders.plain_nights(count):
            await client.execute_workflow(NightlySales.run, id=f"nightly-{night}", task_queue=QUEUE)
    async with asyncio.timeout(120):
        while (await client.count_workflows("ExecutionStatus = 'Completed'")).count < count:
            await asyncio.sleep(0.2)


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
