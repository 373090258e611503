"""The first admin, and signing in and out."""

from django.contrib import auth
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_http_methods, require_POST

from pilot.access.services.first_admin import create_first_admin, has_admin, require_setup_code
from pilot.access.services.sign_in import check_credentials
from pilot.web.pages import done

_form = require_http_methods(["GET", "HEAD", "POST"])


@_form
def setup(request: HttpRequest) -> HttpResponse:
    code = request.GET.get("code", "")
    require_setup_code(code)
    if request.method != "POST":
        return render(request, "access/setup.html")
    name, password = request.POST.get("username", "").strip(), request.POST.get("password", "")
    auth.login(request, create_first_admin(code, name, password))
    return done(request, "/", "You are the first admin.")


@_form
def login(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "access/login.html", {"has_admin": has_admin()})
    name, password = request.POST.get("username", "").strip(), request.POST.get("password", "")
    user = check_credentials(name, password, request.META.get("REMOTE_ADDR", ""))
    auth.login(request, user)
    wanted = request.GET.get("next", "")
    is_ours = wanted.isprintable() and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return done(request, wanted if is_ours else "/")


@require_POST
def logout(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return done(request, reverse("login"))
