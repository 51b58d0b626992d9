"""How a fault in one table shows in the tables that read it."""
