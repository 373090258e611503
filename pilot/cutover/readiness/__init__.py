"""May an automation cut over? The verdict, the policy behind it, and the last one known."""
