from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render

from grading.accounts.permissions import get_authenticated_user
from grading.core.forms import add_errors_to_messages, get_post_data
from grading.privacy import retention, services


def account_data_view(request: HttpRequest) -> HttpResponseBase:
    if get_post_data(request, "download"):
        with add_errors_to_messages(request):
            return services.export_account_data(get_authenticated_user(request)).build_response()
    return render(request, "privacy/account_data.html", {"policy": retention.get_policy()})
