"""From claims to facts: names become asset ids, and SQL becomes column edges."""
