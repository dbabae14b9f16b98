from importlib import import_module

from django.apps import AppConfig


class LtiConfig(AppConfig):
    name = "grading.lti"
    verbose_name = "LMS connections"

    def ready(self) -> None:
        import_module(f"{self.name}.receivers")
