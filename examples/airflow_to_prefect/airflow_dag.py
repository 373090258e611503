"""The current side: each day's rainfall, summed by station, on Airflow 3."""

import csv
from datetime import UTC, datetime
from pathlib import Path

from airflow.sdk import dag, task

NO_READING = "-999"  # what a gauge sends when it is blocked


def readings_of(day: str | None) -> list[dict[str, str]]:
    with Path(__file__).with_name("readings.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if row["day"] == day]


@dag(
    schedule="@daily",
    start_date=datetime(2026, 3, 1, tzinfo=UTC),
    end_date=datetime(2026, 3, 4, tzinfo=UTC),
    catchup=True,
)
def daily_rainfall() -> None:
    @task
    def list_stations(ds: str | None = None) -> list[str]:
        return sorted({row["station"] for row in readings_of(ds)})

    @task(retries=2)
    def sum_station(station: str, ds: str | None = None) -> float:
        own = [row["millimetres"] for row in readings_of(ds) if row["station"] == station]
        return sum(float(value) for value in own if value != NO_READING)

    @task(multiple_outputs=False)
    def publish(sums: list[float]) -> dict[str, float]:
        return {"stations": len(sums), "millimetres": round(sum(sums), 1)}

    publish(sum_station.expand(station=list_stations()))


daily_rainfall()
