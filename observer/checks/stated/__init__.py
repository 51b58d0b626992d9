"""The rules and business metrics that a team has stated."""
