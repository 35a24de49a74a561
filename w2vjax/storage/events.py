"""TensorBoard's event files, which hold a run's scalars."""

import time
from pathlib import Path

_PREFIX = "events.out.tfevents."


class EventFile:
    """A new file in `folder`. It replaces what older files there hold from `first_step` on."""

    def __init__(self, folder: Path, first_step: int) -> None:
        # SummaryWriter's `flush` leaves out what its thread has not yet taken from the queue.
        from tensorboardX.event_file_writer import EventsWriter
        from tensorboardX.proto.event_pb2 import Event, SessionLog

        folder.mkdir(parents=True, exist_ok=True)
        # Without a suffix, two files of the same second would have the same name.
        self._writer = EventsWriter(str(folder / "events"), f".{time.time_ns()}")
        start = SessionLog(status=SessionLog.START)
        self._writer.write_event(Event(wall_time=time.time(), step=first_step, session_log=start))

    def write(self, step: int, scalars: dict[str, float]) -> None:
        """The scalars are in the file when this returns."""
        from tensorboardX.proto.event_pb2 import Event
        from tensorboardX.proto.summary_pb2 import Summary

        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        event = Event(wall_time=time.time(), step=step, summary=Summary(value=values))
        self._writer.write_event(event)
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()


def holds_only_events(path: Path) -> bool:
    """Whether this is an event file, or a folder with such files and no others."""
    if not path.is_dir():
        return path.name.startswith(_PREFIX)
    are_events = (found.name.startswith(_PREFIX) for found in path.rglob("*") if not found.is_dir())
    return next(are_events, False) and all(are_events)
