"""Writes the dashboards. Edit this file rather than the JSON: `python grafana/generate.py`."""

from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

FOLDER = Path(__file__).parent / "dashboards"
# Provisioning fills in no `__inputs`, so the data source is a variable.
SOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")
TABLE_LINK = {
    "title": "This table in depth",
    "url": "/d/observer-table?var-connection=${__data.fields.connection:percentencode}"
    "&var-table=${__data.fields.table:percentencode}&${datasource:queryparam}",
}


def pipeline():
    # Replicas export the same facts about the data, hence `max` before any sum.
    incidents = "max by (owner, severity, status) (observer_incidents)"
    opened = "observer_incident_opened_timestamp_seconds"
    cause = "incident, table, column, job_name, kind, owner, severity, status, connection"
    stale = 'observer_anomaly_since_timestamp_seconds{kind="freshness"}'
    return _dashboard(
        "observer-pipeline",
        "Pipeline health",
        _count("Open incidents", f'max by (incident) ({opened}{{status="open"}})', "red"),
        _count("High severity", f'max by (incident) ({opened}{{severity="high"}})', "red"),
        _count("Stale tables", f"max by (connection, table) ({stale})", "orange"),
        _count("Unhealthy tables", _tables("observer_table_anomalies") + " > 0", "orange"),
        _count("Failed jobs", _jobs("observer_job_failed") + " > 0", "red"),
        _stat("Monitored tables", "sum(max by (connection) (observer_monitored_tables))"),
        _table(
            "Incidents by root cause", f"time() - max by ({cause}) ({opened})", "open for", "s"
        ).span(24),
        _series(
            "Unresolved incidents by owner",
            {
                "{{owner}}": f'label_replace(sum by (owner) ({incidents}), "owner", "unowned", '
                '"owner", "")'
            },
        ).decimals(0),
        _series(
            "Unresolved incidents by kind of root cause",
            {"{{kind}}": f"count by (kind) (max by (incident, kind) ({opened}))"},
        ).decimals(0),
        _table(
            "Tables nearest to stale, or past it",
            f"topk(20, time() - {_tables('observer_table_due_timestamp_seconds')})",
            "overdue by",
            "s",
        ).description("A negative time is what is left until the table counts as stale."),
        _table(
            "Anomalies, symptoms included",
            "topk(100, time() - max by (connection, table, column, job_name, kind) "
            "(observer_anomaly_since_timestamp_seconds))",
            "bad for",
            "s",
        ),
        _series(
            "Longest jobs",
            {"{{job_name}}": f"topk(10, {_jobs('observer_job_duration_seconds')})"},
            "s",
        ),
        _table(
            "Latest run against the usual",
            f"topk(20, {_jobs('observer_job_duration_seconds')} "
            f"/ ({_jobs('observer_job_usual_duration_seconds')} > 0))",
            "share of the usual time",
            "percentunit",
        ),
    )


def one_table():
    def of(metric, by=""):
        selected = f'observer_{metric}{{connection="$connection", table="$table"}}'
        return f"max by ({by}) ({selected})" if by else f"max({selected})"

    newest, due = of("table_newest_timestamp_seconds"), of("table_due_timestamp_seconds")
    edge = {"custom.lineWidth": 0, "color": {"mode": "fixed", "fixedColor": "green"}}
    band = {**edge, "custom.fillBelowTo": "lowest expected", "custom.fillOpacity": 15}
    volume = {
        "rows": of("table_rows"),
        "lowest expected": of("table_expected_min_rows"),
        "highest expected": of("table_expected_max_rows"),
    }
    tables = "observer_table_checked_timestamp_seconds"
    return (
        _dashboard(
            "observer-table",
            "One table in depth",
            _stat("Anomalies", of("table_anomalies"), alarm=(1, "red")).span(6),
            _stat("Newest data", f"time() - {newest}", "s").span(6),
            _stat("Rows in the latest bucket", of("table_rows")).span(6),
            _stat("Last checked", f"time() - {of('table_checked_timestamp_seconds')}", "s").span(6),
            _series("Volume and its expected band", volume)
            .override_by_name("rows", _set({"color": {"mode": "fixed", "fixedColor": "blue"}}))
            .override_by_name("lowest expected", _set(edge))
            .override_by_name("highest expected", _set(band))
            .span(24),
            _series(
                "Freshness", {"age": f"time() - {newest}", "stale at": f"{due} - {newest}"}, "s"
            ).override_by_name("stale at", _set({"custom.lineStyle": {"fill": "dash"}})),
            _series("Null rates", {"{{column}}": of("column_null_ratio", "column")}, "percentunit")
            .description("Columns that are anomalous now, and those named in `nulls.columns`.")
            .no_value("No column is anomalous or named in nulls.columns"),
            _series("Rows that break rules", {"{{rule}}": of("rule_violations", "rule")}).no_value(
                "It has no rules"
            ),
            _series(
                "Business metrics",
                {"{{metric}} {{segment}}": of("metric_value", "metric, segment")},
            ).no_value("It has no metrics"),
            _table(
                "What is wrong now",
                f"time() - {of('anomaly_since_timestamp_seconds', 'kind, column, job_name')}",
                "bad for",
                "s",
            ).span(24),
        )
        .with_variable(_choice("connection", f"label_values({tables}, connection)"))
        .with_variable(
            _choice("table", f'label_values({tables}{{connection="$connection"}}, table)')
        )
        .time("now-7d", "now")
    )


def itself():
    def lately(counter, by):
        return f"sum by ({by}) (increase(observer_{counter}_total[15m]))"

    def age(metric):
        return f"time() - min(observer_{metric}_timestamp_seconds)"

    return _dashboard(
        "observer-self",
        "The observer's own health",
        _stat("Replicas up", "count(observer_build_info)").no_value("0"),
        _stat("Since the last heartbeat", age("heartbeat"), "s", alarm=(300, "red")),
        _stat("Since the last cycle", age("last_cycle"), "s"),
        _stat("Errors", "sum(max by (connection) (observer_errors))", alarm=(1, "orange")),
        _stat("Undelivered messages", "max(observer_undelivered_messages)", alarm=(1, "orange")),
        _stat("Refused configurations", "sum(1 - observer_config_valid)", alarm=(1, "red")),
        _series("Cycle time", {"{{instance}}": "observer_last_cycle_duration_seconds"}, "s"),
        _series("Cycles in 15 minutes", {"{{result}}": lately("cycles", "result")}),
        _series(
            "Warehouse queries in 15 minutes",
            {
                "{{connection}}": lately("warehouse_queries", "connection"),
                "{{connection}} failed": lately("warehouse_query_errors", "connection"),
            },
        ),
        _series(
            "Warehouse time in 15 minutes",
            {"{{connection}}": lately("warehouse_query_seconds", "connection")},
            "s",
        ),
        _series("Lineage events in 15 minutes", {"{{result}}": lately("lineage_events", "result")}),
        _series(
            "Errors and undelivered messages",
            {
                "errors {{connection}}": "max by (connection) (observer_errors)",
                "undelivered": "max(observer_undelivered_messages)",
            },
        ).decimals(0),
        _series("Memory", {"{{instance}}": "observer_process_resident_memory_bytes"}, "bytes"),
        _series(
            "Processor",
            {"{{instance}}": "rate(observer_process_cpu_seconds_total[$__rate_interval])"},
            "percentunit",
        ),
    )


def render():
    """The text of each dashboard, by file name."""
    encoder = JSONEncoder(sort_keys=True, indent=2)
    built = [board().build() for board in (pipeline, one_table, itself)]
    return {f"{board.uid}.json": encoder.encode(board) + "\n" for board in built}


def _tables(metric):
    return f"max by (connection, table) ({metric})"


def _jobs(metric):
    return f"max by (job_name) ({metric})"


def _dashboard(uid, title, *panels):
    siblings = dashboard.DashboardLink("observer").type(model.DashboardLinkType.DASHBOARDS)
    siblings.placement(None)  # in plain sight, not in a menu
    board = (
        dashboard.Dashboard(title)
        .uid(uid)
        .tags(["observer"])
        .refresh("1m")
        .time("now-24h", "now")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(siblings.tags(["observer"]).keep_time(True))
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
        )
    )
    for number, panel in enumerate(panels, 1):
        board.with_panel(panel.id(number).datasource(SOURCE))
    return board


def _choice(name, query):
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(SOURCE)
        .query(query)
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def _query(expression, ref="A"):
    return prometheus.Dataquery().datasource(SOURCE).expr(expression).ref_id(ref)


def _set(properties):
    return [model.DynamicConfigValue(key, value) for key, value in properties.items()]


def _stat(title, expression, unit="short", alarm=None):
    steps = [(None, "green"), alarm] if alarm else [(None, "text")]
    thresholds = dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE)
    return (
        stat.Panel()
        .title(title)
        .span(4)
        .height(4)
        .unit(unit)
        .graph_mode(options.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(thresholds.steps([model.Threshold(*step) for step in steps]))
        .with_target(_query(expression).instant())
    )


def _count(title, series, colour):
    # Zero only while an observer answers: a dead one must not look like a healthy pipeline.
    return _stat(title, f"count({series}) or 0 * max(observer_build_info)", alarm=(1, colour))


def _series(title, expressions, unit="short"):
    legend = common.VizLegendOptions().show_legend(True).placement(options.LegendPlacement.BOTTOM)
    panel = (
        timeseries.Panel()
        .title(title)
        .span(12)
        .height(8)
        .unit(unit)
        .axis_soft_min(0)
        .line_width(2)
        .legend(legend.display_mode(options.LegendDisplayMode.LIST))
        .tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI))
    )
    for ref, (name, expression) in zip("ABCD", expressions.items(), strict=False):
        panel.with_target(_query(expression, ref).legend_format(name).range())
    return panel


def _table(title, expression, heading, unit):
    first = ("incident", "table", "column", "job_name", "kind", "owner", "severity", "status")
    tidy = {
        "excludeByName": {"Time": True},
        "indexByName": {name: i for i, name in enumerate((*first, "connection", "Value"))},
        "renameByName": {"Value": heading, "job_name": "job"},
    }
    return (
        table.Panel()
        .title(title)
        .span(12)
        .height(8)
        .with_target(_query(expression).instant().format(PromQueryFormat.TABLE))
        .with_transformation(model.DataTransformerConfig("organize", options=tidy))
        .sort_by([common.TableSortByFieldState().display_name(heading).desc(True)])
        .override_by_name(heading, _set({"unit": unit}))
        .override_by_name("table", _set({"links": [TABLE_LINK]}))
    )


if __name__ == "__main__":
    for name, text in render().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
