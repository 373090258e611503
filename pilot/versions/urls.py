from django.urls import path

from pilot.versions.api import versions as versions_api
from pilot.versions.api import workflows as workflows_api
from pilot.versions.pages import upload, versions, workflows

urlpatterns = [
    path("workflows/", workflows.workflows, name="workflows"),
    path("workflows/new/", upload.new_version, name="new-version"),
    path("workflows/compare/", versions.compare, name="compare-versions"),
    path("workflows/<int:pk>/", workflows.workflow, name="workflow"),
    path("workflows/versions/<int:pk>/decide/", versions.decide, name="decide-version"),
    path("workflows/versions/<int:pk>/renames/", versions.renames, name="version-renames"),
]

api_patterns = [
    path("workflows/", workflows_api.WorkflowList.as_view(), name="workflows"),
    path("workflows/<int:pk>/", workflows_api.WorkflowView.as_view(), name="workflow"),
    path("versions/", versions_api.VersionList.as_view(), name="versions"),
    path("versions/<int:pk>/", versions_api.VersionView.as_view(), name="version"),
    path("versions/<int:pk>/diff/", versions_api.VersionDiffView.as_view(), name="version-diff"),
    path("versions/<int:pk>/approve/", versions_api.VersionApproval.as_view(), name="version-approve"),
    path("versions/<int:pk>/decline/", versions_api.VersionDecline.as_view(), name="version-decline"),
    path("versions/<int:pk>/renames/", versions_api.VersionRename.as_view(), name="version-rename"),
]
