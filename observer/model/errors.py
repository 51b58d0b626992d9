"""Errors that a user can act on. Commands print them as one plain message and exit with 2."""


class ObserverError(Exception):
    """The message names the cause and holds no secret."""


class InputError(ObserverError):
    """A file, name or value that the user gave cannot be used."""


class NotFoundError(InputError):
    """There is no incident or silence with the given id."""


class ConflictError(InputError):
    """An action does not fit the state that its incident is in."""


class WarehouseError(ObserverError):
    """A query failed."""


class UnreachableError(WarehouseError):
    """The connection itself failed, so its other queries would too."""


class LimitError(WarehouseError):
    """A query ran into a limit on its time, memory or cost. A smaller one may work."""


class QueryTimeoutError(LimitError):
    """The dearest limit to meet: the warehouse has worked for the whole time-out in vain."""


class BusyError(WarehouseError):
    """A writer holds a table, or wants it. The query gave way, and may work later."""


class StoreError(ObserverError):
    """The observer's own database cannot be used."""
