"""From anomalies and the lineage graph to causes, evidence, blast radius and owners."""
