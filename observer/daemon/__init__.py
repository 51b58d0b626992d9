"""The long-running process: schedules, the HTTP server and delivery."""
