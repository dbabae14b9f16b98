from django.contrib import admin

from grading.fits.models import RefitJob
from grading.jobs.admin import JobAdmin

admin.site.register(RefitJob, JobAdmin)
