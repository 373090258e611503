from django.urls import path

from pilot.access.pages import account, admin, sessions

urlpatterns = [
    path("setup/", sessions.setup, name="setup"),
    path("login/", sessions.login, name="login"),
    path("logout/", sessions.logout, name="logout"),
    path("account/", account.account, name="account"),
    path("account/tokens/", account.new_token, name="own-token-new"),
    path("account/tokens/<int:pk>/revoke/", account.token_revocation, name="own-token-revoke"),
    path("users/", admin.user_list, name="users"),
    path("users/<int:pk>/", admin.user_detail, name="user"),
    path("users/tokens/", admin.new_token, name="token-new"),
    path("users/tokens/<int:pk>/revoke/", admin.token_revocation, name="token-revoke"),
]
