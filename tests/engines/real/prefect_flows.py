"""Runs the nights on Prefect, and then what only Prefect has: a flow's own retry, a person's, a subflow, a time-out."""

import time
from pathlib import Path

import orders
from prefect import flow, get_client, task
from prefect.artifacts import create_table_artifact
from prefect.flow_engine import run_flow


@task(name="list_shops")
def shops_of(night):
    return orders.shops(night)


@task(retries=1, task_run_name=f"{orders.PRIVATE}-{{shop}}")
def count_shop(shop, night):
    return orders.count(night, shop)


@task
def add_up(counts):
    create_table_artifact([orders.add_up(counts)], key="totals")


@flow(name="nightly sales", version="7")
def sales(night: str, secret: str = orders.PRIVATE):
    counts = count_shop.map(shops_of(night), night)
    counts.wait()
    add_up(counts.result())


@flow(name="inner")
def inner():
    pass


@flow(name="retried", retries=1)
def retried(night: str):
    inner()
    shops_of(night)
    if not Path("flow-tried").exists():
        Path("flow-tried").touch()
        raise OSError(orders.PRIVATE)
    add_up([])


@flow(name="slow", timeout_seconds=0.2)
def slow(night: str):
    time.sleep(5)


if __name__ == "__main__":
    for night in orders.NIGHTS:
        sales(night, return_state=True)
    retried(orders.PLAIN)
    slow(orders.PLAIN, return_state=True)
    redone = sales.with_options(name="redone")
    failed = redone(orders.FAILING, return_state=True)
    Path("mended").touch()
    with get_client(sync_client=True) as client:
        flow_run = client.read_flow_run(failed.state_details.flow_run_id)
    run_flow(redone, flow_run, flow_run.parameters)
