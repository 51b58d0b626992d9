"""What a catalog holds besides tables and views, and lineage needs: routines and partitions."""

# By dialect. Each gives the kind, schema, name and text of a `Definition`.
DEFINITIONS = {
    # A body in standard SQL cannot be printed while a table that it reads is locked.
    "postgres": """
        SELECT 'routine', n.nspname, p.proname, CASE
          WHEN l.lanname NOT IN ('sql', 'plpgsql') OR EXISTS (
            SELECT FROM pg_catalog.pg_depend WHERE objid = p.oid AND deptype = 'e'
          ) THEN format('CREATE FUNCTION %I.%I() LANGUAGE c', n.nspname, p.proname)
          WHEN EXISTS (
            SELECT FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_locks ON relation = refobjid
            WHERE d.objid = p.oid AND mode = 'AccessExclusiveLock'
          ) THEN ''
          WHEN set_config('search_path', '', true) IS NOT NULL THEN pg_get_functiondef(p.oid)
        END
        FROM pg_catalog.pg_proc p
        JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
        JOIN pg_catalog.pg_language l ON l.oid = p.prolang
        WHERE n.nspname !~ '^(pg_|_?timescaledb_|information_schema$)'
        UNION ALL (
          WITH RECURSIVE part(root, relation) AS (
            SELECT oid, oid FROM pg_catalog.pg_class WHERE relkind = 'p' AND NOT relispartition
            UNION ALL
            SELECT root, inhrelid FROM part JOIN pg_catalog.pg_inherits ON inhparent = relation
          )
          SELECT 'partition', n.nspname, c.relname, format('"%s"."%s"', m.nspname, r.relname)
          FROM part
          JOIN pg_catalog.pg_class c ON c.oid = relation AND relation <> root
          JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
          JOIN pg_catalog.pg_class r ON r.oid = root
          JOIN pg_catalog.pg_namespace m ON m.oid = r.relnamespace
        )
    """,
    "duckdb": """
        SELECT 'routine', schema_name, function_name, format(
          'CREATE MACRO "{}"."{}"({}) AS {}{}', schema_name, function_name,
          array_to_string(parameters, ', '),
          CASE function_type WHEN 'table_macro' THEN 'TABLE ' ELSE '' END, macro_definition
        )
        FROM duckdb_functions()
        WHERE NOT internal AND database_name = current_database() AND macro_definition IS NOT NULL
    """,
    "mysql": """
        SELECT 'routine', routine_schema, routine_name, CONCAT(
          'CREATE ', routine_type, ' `', routine_schema, '`.`', routine_name, '`(', COALESCE((
            SELECT GROUP_CONCAT('`', parameter_name, '` ', data_type ORDER BY ordinal_position)
            FROM information_schema.parameters p
            WHERE p.specific_schema = r.routine_schema AND p.specific_name = r.specific_name
              AND p.routine_type = r.routine_type AND ordinal_position > 0
          ), ''), ') ', routine_definition
        )
        FROM information_schema.routines r
        WHERE routine_schema NOT IN ('sys', 'mysql') AND routine_definition IS NOT NULL
    """,
    "clickhouse": """
        SELECT 'table', database, name, create_table_query FROM system.tables
        WHERE database != 'system' AND (
          engine IN ('Dictionary', 'Distributed')
          OR engine = 'MaterializedView' AND match(splitByChar('(', create_table_query)[1], ' TO ')
        )
        UNION ALL
        SELECT 'routine', '', name, create_query FROM system.functions WHERE create_query != ''
    """,
}
