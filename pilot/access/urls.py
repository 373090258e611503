from django.urls import path

from pilot.access.pages import admin, sessions

urlpatterns = [
    path("setup/", sessions.setup, name="setup"),
    path("login/", sessions.login, name="login"),
    path("logout/", sessions.logout, name="logout"),
    path("account/", sessions.account, name="account"),
    path("users/", admin.user_list, name="users"),
    path("users/<int:pk>/", admin.user_detail, name="user"),
    path("users/tokens/", admin.new_token, name="token-new"),
    path("users/tokens/<int:pk>/revoke/", admin.token_revocation, name="token-revoke"),
]
