"""The three workflows. They are deterministic: every clock and every answer comes from a checkpoint.

A pending workflow replays its checkpoints by name and position. To add, drop or move one, put the change behind
`if flow.patched("a-name"):`, so that workflows begun before it keep to the old path.
"""
