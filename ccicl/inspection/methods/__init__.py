"""The ways of judging a picture by examples, and the settings that choose one."""
