"""What people are told: the content of messages, their rendering, and their delivery."""
