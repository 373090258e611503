from django.urls import path

from pilot.durable import api, pages

urlpatterns = [
    path("executions/", pages.execution_list, name="executions"),
    path("executions/new/", pages.execution_new, name="execution-new"),
    path("executions/<int:pk>/", pages.execution_detail, name="execution"),
    path("executions/<int:pk>/cancel/", pages.execution_cancel, name="execution-cancel"),
    path("executions/<int:pk>/retry/", pages.execution_retry, name="execution-retry"),
]
api_patterns = [
    path("executions/", api.Executions.as_view()),
    path("executions/<int:pk>/", api.OneExecution.as_view()),
    path("executions/<int:pk>/cancel/", api.CancelExecution.as_view()),
    path("executions/<int:pk>/retry/", api.RetryExecution.as_view()),
]
