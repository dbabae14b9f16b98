from importlib import import_module

from django.apps import AppConfig


class PartnersConfig(AppConfig):
    name = "grading.partners"

    def ready(self) -> None:
        import_module(f"{self.name}.receivers")
