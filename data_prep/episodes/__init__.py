"""From samples to episodes and their prompts. Nothing here touches a file."""
