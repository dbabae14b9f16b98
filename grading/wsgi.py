import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "grading.settings")
application = get_wsgi_application()

# Import all views now, and exclude those objects from garbage collection during requests.
get_resolver().check()
gc.freeze()
