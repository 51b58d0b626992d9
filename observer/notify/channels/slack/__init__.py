"""Slack: rendering, delivery and buttons."""
