from importlib import import_module

from django.apps import AppConfig


class ReviewsConfig(AppConfig):
    name = "grading.reviews"

    def ready(self) -> None:
        import_module(f"{self.name}.receivers")
