from django.urls import path

from grading.assignments.urls import ASSIGNMENT_PATH
from grading.fits import views

app_name = "fits"
urlpatterns = [
    path(f"{ASSIGNMENT_PATH}model/", views.fit_status_view, name="model"),
    path(f"{ASSIGNMENT_PATH}model/choose/", views.set_fitting_view, name="choose"),
    path(f"{ASSIGNMENT_PATH}model/settled/", views.poll_fit_status_view, name="settled"),
]
