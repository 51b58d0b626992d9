"""A partition, a shard or one file of a folder stands for the whole dataset."""

import re

_SCHEMES = {"s3a": "s3", "s3n": "s3", "gcs": "gs"}
_URL = re.compile(r"([a-zA-Z][\w+.-]*)://(?:[^/@:]*:(?!\d+/)[^@]*@)?([^/?]*)(.*)", re.DOTALL)
_QUERY = re.compile(r"\?[\w%-]+=.*", re.DOTALL)  # where a signed URL keeps its secret
_DATE = r"(?:19|20)\d\d[-_]?(?:0[1-9]|1[0-2])[-_]?(?:0[1-9]|[12]\d|3[01])"
_DATED = re.compile(rf"(?<!\d){_DATE}(?:[T_-]?\d\d(?:[:-]?\d\d){{0,2}}Z?)?(?!\d)")
_PART = re.compile(
    rf"[^=]+=.*|[*{{].*|part-[\d*].*|{_DATED.pattern}(?:\..*)?|(?:19|20)\d\d(?:-[01]\d)?", re.DOTALL
)
_SHARD = re.compile(r"(.*\D)(?:(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])|\d*\*)")
_DECORATOR = re.compile(r"(?<=.)(?:\$(?:\d+|__\w+__)|@(?:-?\d+(?:--?\d*)?|v\d+))$")
_DBT_COPY = re.compile(r"(?i)(?<=.)__dbt_(?:tmp|backup|new_data|exchange)\w*$")


def whole_address(location: str) -> str:
    """A path or URL as its dataset's address, without partitions and without credentials."""
    found = _URL.fullmatch(location)
    scheme, host, path = found.groups() if found else ("file", "", location)
    if not found and (volume := re.fullmatch(r"(dbfs|file|hdfs):(/.*)", location)):
        scheme, path = volume.groups()
    scheme = _SCHEMES.get(scheme.lower(), scheme.lower())
    return f"{scheme}://{host}{whole_path(_QUERY.sub('', path).removeprefix('./'), bool(host))}"


def whole_path(path: str, may_be_empty: bool = True) -> str:
    """Up to the first segment that only picks out some of the dataset's files."""
    kept: list[str] = []
    for segment in path.split("/"):
        if _PART.fullmatch(segment) and (may_be_empty or any(kept)):
            break
        kept.append(_DATED.sub("*", segment))
    return "/".join(kept).rstrip("/")


def is_address(name: str) -> bool:
    return "://" in name


def all_shards(table: str) -> str:
    """`events_*` for `events_20260101` and for `events_2026*`. Any other name is returned as is."""
    found = _SHARD.fullmatch(table)
    return f"{found[1]}*" if found else table


def undecorated(table: str) -> str:
    """Without the partition of `events$20260101`, or the snapshot of `events@-3600000`."""
    return _DECORATOR.sub("", table)


def model_of(table: str) -> str:
    """The table that dbt is building, for a copy that it keeps meanwhile. Any other is itself."""
    return _DBT_COPY.sub("", table)
