- id: pilot-diff
  name: StepIds survive this change
  description: Rejects a workflow definition that has a duplicate or missing StepId, or keeps none of its ids.
  entry: pilot diff
  args: [--against, HEAD]
  language: python
  require_serial: true
  # Names that can only be definitions. Set `files` to take in native and Argo ones.
  files: (^\.github/workflows/[^/]+\.ya?ml|\.asl\.(json|ya?ml)|\.bpmn)$
