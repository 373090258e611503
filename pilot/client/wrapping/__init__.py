"""What `pilot run` needs to stand between a scheduler and a command without being noticed by either."""
