from django.apps import AppConfig

from grading.core import lookups


class CoreConfig(AppConfig):
    name = "grading.core"

    def ready(self) -> None:
        lookups.register_lookups()
