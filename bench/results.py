"""What the benchmarks find, and whether it is good enough."""

from dataclasses import dataclass

CLOSE_TO_THE_LIMIT = 0.8


@dataclass
class Race:
    """Seconds for one route on one kind of data."""

    route: str
    data: str
    ours: float
    one_thread: float | None = None
    peer_name: str = ""
    peer: float | None = None
    limit_name: str = ""
    limit: float | None = None
    target: float = 2  # how many times the peer's speed

    @property
    def lead(self) -> float | None:
        return self.peer / self.ours if self.peer else None

    @property
    def share_of_limit(self) -> float | None:
        return self.limit / self.ours if self.limit else None

    @property
    def margin(self) -> float | None:
        """At least 1 where the route is fast enough. A target of the route's own holds whatever the limit."""
        if self.lead is None:
            return None
        near_limit = (self.share_of_limit or 0) / CLOSE_TO_THE_LIMIT if self.target == 2 else 0
        return max(self.lead / self.target, near_limit)


@dataclass
class Figure:
    """Any other measure."""

    name: str
    value: str
    target: str = ""
    is_met: bool = True
