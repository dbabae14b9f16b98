from django.urls import path

from grading.assignments.urls import ASSIGNMENT_PATH, COURSE_PATH
from grading.lti.views import launch, registration, teacher

app_name = "lti"
urlpatterns = [
    path("lti/login/", launch.login_view, name="login"),
    path("lti/launch/", launch.launch_view, name="launch"),
    path("lti/new-tab/", launch.new_tab_view, name="new-tab"),
    path("lti/jwks/", launch.jwks_view, name="jwks"),
    path("lti/canvas.json", registration.canvas_configuration_view, name="canvas"),
    path("lti/register/<token>/", registration.register_view, name="register"),
    path("lti/setup/", registration.setup_view, name="setup"),
    path(f"{COURSE_PATH}lms/link/", teacher.select_assignment_view, name="choose"),
    path(f"{COURSE_PATH}lms/link/new/", teacher.create_linked_assignment_view, name="create"),
    path(f"{COURSE_PATH}lms/grades/<int:cell_id>/", teacher.update_sync_state_view, name="cell"),
    path(f"{ASSIGNMENT_PATH}lms/", teacher.grade_sync_view, name="grades"),
    path(f"{ASSIGNMENT_PATH}lms/roster/", teacher.sync_roster_view, name="roster"),
]
