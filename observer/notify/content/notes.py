"""Messages that are about no one incident."""

from observer.model.messages import Message, Row


def trial_message(rows: tuple[Row, ...] = ()) -> Message:
    return Message("👋", ("A test: the observer's alerts will arrive here",), rows)
