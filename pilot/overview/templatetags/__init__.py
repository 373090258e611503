"""What the frame of every page needs from the apps: its places, the inbox's count and an automation's header."""
