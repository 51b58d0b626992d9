"""What people ask of the lineage graph, answered as the JSON that the commands print."""
