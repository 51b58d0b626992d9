"""Who is told what and when: from stored incidents to the outbox, and out of it."""
