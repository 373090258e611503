"""Runs the nights on Dagster. `redone` fails, is retried as the daemon would, and is then mended and re-executed."""

from pathlib import Path

import dagster as dg
import orders

NIGHTS = dg.StaticPartitionsDefinition(orders.NIGHTS)


@dg.op(out=dg.DynamicOut())
def list_shops(context):
    for shop in orders.shops(context.partition_key):
        yield dg.DynamicOutput(shop, mapping_key=f"{orders.PRIVATE}_{shop}")


@dg.op(retry_policy=dg.RetryPolicy(max_retries=1))
def count_shop(context, shop):
    return orders.count(context.partition_key, shop)


@dg.op
def add_up(context, counts):
    context.log_event(dg.AssetMaterialization("totals", metadata=orders.add_up(counts) | {"cents": 2**40}))


@dg.graph
def sales():
    add_up(list_shops().map(count_shop).collect())


nightly_sales, redone = (
    sales.to_job(name, partitions_def=NIGHTS, executor_def=dg.in_process_executor)
    for name in ("nightly_sales", "redone")
)


@dg.op
def first():
    return 1


@dg.op
def middle(number):
    return number


@dg.graph
def inner(number):
    return middle.alias("two")(middle.alias("one")(number))


@dg.job(executor_def=dg.in_process_executor)
def nested():
    middle.alias("last")(inner(first()))


every_minute = dg.ScheduleDefinition(
    job=nested, cron_schedule="* * * * *", default_status=dg.DefaultScheduleStatus.RUNNING
)
defs = dg.Definitions(jobs=[nightly_sales, redone, nested], schedules=[every_minute])


def redone_job():
    return redone


if __name__ == "__main__":
    with dg.DagsterInstance.get() as instance:
        for night in orders.NIGHTS:
            nightly_sales.execute_in_process(partition_key=night, instance=instance, raise_on_error=False)

        def execute(after=None, **tags):
            options = after and dg.ReexecutionOptions.from_failure(after, instance)
            tags = {"dagster/partition": orders.FAILING, **{f"dagster/{key}": value for key, value in tags.items()}}
            job = dg.reconstructable(redone_job)
            return dg.execute_job(job, instance, tags=tags, reexecution_options=options).run_id

        retried = execute(execute(), retry_number="1")
        Path("mended").touch()
        execute(retried)
