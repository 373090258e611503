"""Every engine, by the name that a source's `engine` has."""

from typing import Any

from pilot.engines.airflow import Airflow
from pilot.engines.base import Engine
from pilot.engines.dagster import Dagster
from pilot.engines.prefect import Prefect
from pilot.engines.temporal import Temporal

ENGINES: dict[str, type[Engine[Any]]] = {
    "airflow": Airflow,
    "prefect": Prefect,
    "dagster": Dagster,
    "temporal": Temporal,
}
