from django.urls import path

from grading.courses.roster.views import roster_view
from grading.courses.views import courses, members

COURSE_PATH = "courses/<int:course_id>/"

app_name = "courses"
urlpatterns = [
    path("courses/new/", courses.create_course_view, name="create"),
    path("join/<token>/", courses.join_course_view, name="join"),
    path(f"{COURSE_PATH}settings/", courses.course_settings_view, name="settings"),
    path(f"{COURSE_PATH}sections/<int:section_id>/", courses.change_section_view, name="section"),
    path(f"{COURSE_PATH}people/", members.member_list_view, name="people"),
    path(f"{COURSE_PATH}people/<int:membership_id>/", members.member_detail_view, name="member"),
    path(f"{COURSE_PATH}people/join-link/", members.join_link_view, name="join-link"),
    path(f"{COURSE_PATH}people/welcome-links/", members.welcome_links_view, name="welcome-links"),
    path(f"{COURSE_PATH}people/roster/", roster_view, name="roster"),
]
