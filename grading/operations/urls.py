from django.urls import path

from grading.operations import views

app_name = "operations"
urlpatterns = [path("status/", views.status_view, name="status")]
