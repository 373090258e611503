- id: pilot-diff
  name: StepIds survive this change
  description: Rejects a workflow definition that has a duplicate or missing StepId, or keeps none of its ids.
  # Not in `args`, which a user's own would replace.
  entry: pilot diff --against HEAD
  language: python
  require_serial: true
  # Names that can only be definitions. Set `files` to take in native and Argo ones.
  files: (^\.github/workflows/[^/]+\.ya?ml|\.asl\.(json|ya?ml)|\.bpmn)$
