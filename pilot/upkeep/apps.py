from django.apps import AppConfig
from django.core import checks


class UpkeepApp(AppConfig):
    name = "pilot.upkeep"

    def ready(self) -> None:
        from pilot.upkeep.checks import doubtful_settings, wrong_settings

        checks.register(wrong_settings)
        checks.register(doubtful_settings, checks.Tags.security, deploy=True)
