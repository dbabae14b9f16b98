from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from grading.accounts.services import get_setup_path


class Command(BaseCommand):
    help = "Print the link that creates the first admin. It works once, for a day."

    def handle(self, *args: Any, **options: Any) -> None:
        if not (path := get_setup_path()):
            raise CommandError("There is an admin already. `changepassword` resets a password.")
        self.stdout.write(f"{settings.PUBLIC_URL or 'http://127.0.0.1:8000'}{path}")
