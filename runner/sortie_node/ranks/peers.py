"""The other nodes, as the supervisor sees them. Only MPI's runners talk to each other; see mpi_peers.py."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..base.outcome import Ending

if TYPE_CHECKING:
    from .monitor import Supervisor


class Peers:
    def attach(self, supervisor: Supervisor) -> None:
        """Called once, before the launcher starts."""

    def runner_addresses(self, own: str) -> list[str]:
        """The sockets that the launcher's stand-ins report to."""
        return [own]

    def foreign_workers(self) -> set[int]:
        """Workers that this node's launcher started for other nodes, whose runners signal them."""
        return set()

    def share_worker(self, pid: int) -> None:
        """A worker of this node has started."""

    def run_remotely(self, host: str, command: str) -> None:
        """The launcher wants its daemon on another node."""

    def share_stop(self) -> None:
        """This node was told to stop."""

    def share_failure(self, failure: Ending) -> None:
        """This node has seen its first failure."""

    def share_idle(self) -> None:
        """This node is stopping, and its workers have ended."""

    def share_end(self, code: int, failure: Ending | None) -> None:
        """The launcher has ended."""

    def still_saving(self) -> bool:
        """Whether workers elsewhere, which are stopping, still need this node's launcher."""
        return False
