"""The shadow: the same job on Prefect 3, with one mistake. Its arguments are the days to run."""

import csv
import sys
from pathlib import Path

from prefect import flow, task
from prefect.artifacts import create_table_artifact


def readings_of(day: str) -> list[dict[str, str]]:
    with Path(__file__).with_name("readings.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if row["day"] == day]


@task
def list_stations(day: str) -> list[str]:
    return sorted({row["station"] for row in readings_of(day)})


@task(retries=2)
def sum_station(station: str, day: str) -> float:
    return sum(float(row["millimetres"]) for row in readings_of(day) if row["station"] == station)


@task
def publish(sums: list[float]) -> None:
    create_table_artifact([{"stations": len(sums), "millimetres": round(sum(sums), 1)}], key="rainfall")


@flow(name="daily-rainfall", version="1")
def daily_rainfall(day: str) -> None:
    publish(sum_station.map(list_stations(day), day).result())


if __name__ == "__main__":
    for day in sys.argv[1:]:
        daily_rainfall(day)
