from django.apps import AppConfig

from pilot.config.discovery import app_modules


class ConfigApp(AppConfig):
    name = "pilot.config"

    def ready(self) -> None:
        # A lower app reaches a higher one by a job's name. Importing the handlers here is what connects them.
        app_modules("handlers")
