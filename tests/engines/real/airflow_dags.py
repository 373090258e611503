"""For Airflow 2 and 3. `cleared_sales` fails on its one night, and is then mended and cleared."""

from datetime import datetime, timedelta

import orders

try:
    from airflow.sdk import DAG, task
except ImportError:
    from airflow.decorators import task
    from airflow.models import DAG


@task
def list_shops(ds=None):
    return orders.shops(ds)


@task(retries=1, retry_delay=timedelta(seconds=1))
def count_shop(shop, ds=None):
    return orders.count(ds, shop)


@task(trigger_rule="none_failed")
def add_up(counts):
    return orders.add_up(list(counts or ()))


for name, nights in (("nightly_sales", orders.NIGHTS), ("cleared_sales", [orders.FAILING])):
    first, last = (datetime.fromisoformat(f"{night}T00:00Z") for night in (nights[0], nights[-1]))
    with DAG(name, schedule="@daily", start_date=first, end_date=last, catchup=True):
        add_up(count_shop.expand(shop=list_shops()))
