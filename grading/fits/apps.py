from importlib import import_module

from django.apps import AppConfig


class FitsConfig(AppConfig):
    name = "grading.fits"

    def ready(self) -> None:
        import_module(f"{self.name}.receivers")
