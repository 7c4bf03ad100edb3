"""The ways to break a cluster. Each is a context: inside it the fault is there.

Each yields what it may cost, for the checker holds the cluster to everything else.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from .cluster import Cluster
from .network import Host

STOP_PATIENCE_S = 5


@dataclass(frozen=True)
class Aim:
    cluster: Cluster
    host: Host
    peers: list[Host]  # for the network: the other side
    amount: int  # percent of packets, or seconds on a clock


@dataclass(frozen=True)
class Cost:
    hides: list[Host] = field(default_factory=list)  # given up, if the trouble lasts
    ruins: list[Host] = field(default_factory=list)  # their work may end at once
    refuses: str = ""


Fault = Callable[[Aim], AbstractContextManager[Cost]]


@contextmanager
def stopped(aim: Aim, signal_number: int) -> Iterator[Cost]:
    daemon = aim.cluster.daemons[aim.host.name]
    daemon.stop(signal_number, STOP_PATIENCE_S)
    yield Cost(hides=[aim.host])
    daemon.start()


def kill(aim: Aim) -> AbstractContextManager[Cost]:
    return stopped(aim, signal.SIGKILL)


def stop(aim: Aim) -> AbstractContextManager[Cost]:
    return stopped(aim, signal.SIGTERM)


@contextmanager
def freeze(aim: Aim) -> Iterator[Cost]:
    daemon = aim.cluster.daemons[aim.host.name]
    daemon.send(signal.SIGSTOP)
    yield Cost(hides=[aim.host])
    daemon.send(signal.SIGCONT)


@contextmanager
def power_off(aim: Aim) -> Iterator[Cost]:
    aim.host.power_off()
    with kill(aim):
        yield Cost(ruins=[aim.host])
        aim.host.boot()


@contextmanager
def replace(aim: Aim) -> Iterator[Cost]:
    """It comes back with its keys and an empty disk."""
    with power_off(aim) as cost:
        aim.cluster.daemons[aim.host.name].wipe()
        yield cost


@contextmanager
def dropped(aim: Aim, outwards: bool, inwards: bool, percent: int = 100) -> Iterator[Cost]:
    network = aim.cluster.network
    handles = [network.drop([aim.host], aim.peers, percent)] if outwards else []
    handles += [network.drop(aim.peers, [aim.host], percent)] if inwards else []
    is_alone = len(aim.peers) == len(network.hosts) - 1
    yield Cost(hides=[aim.host] if is_alone and percent == 100 else [aim.host, *aim.peers])
    for handle in handles:
        network.restore(handle)


def cut(aim: Aim) -> AbstractContextManager[Cost]:
    return dropped(aim, outwards=True, inwards=True)


def mute(aim: Aim) -> AbstractContextManager[Cost]:
    return dropped(aim, outwards=True, inwards=False)


def deafen(aim: Aim) -> AbstractContextManager[Cost]:
    return dropped(aim, outwards=False, inwards=True)


def lose_packets(aim: Aim) -> AbstractContextManager[Cost]:
    return dropped(aim, outwards=True, inwards=True, percent=aim.amount)


@contextmanager
def fill_disk(aim: Aim) -> Iterator[Cost]:
    is_over = threading.Event()

    def take_what_is_freed() -> None:
        while not is_over.wait(0.1):
            aim.host.fill_disk()

    aim.host.fill_disk()
    filler = threading.Thread(target=take_what_is_freed, daemon=True)
    filler.start()
    if aim.host in aim.cluster.controllers:
        yield Cost(refuses="made room on that disk")
    else:
        yield Cost(ruins=[aim.host])
    is_over.set()
    filler.join()
    aim.host.free_disk()


@contextmanager
def move_clock(aim: Aim) -> Iterator[Cost]:
    aim.host.set_clock(aim.host.seconds_ahead + aim.amount)
    yield Cost()
    aim.host.set_clock(aim.host.seconds_ahead - aim.amount)


@contextmanager
def hand_control_to(aim: Aim) -> Iterator[Cost]:
    """An admin's takeover, which the other faults may rightly keep from happening."""
    index = aim.cluster.controllers.index(aim.host)
    with aim.cluster.popen("scontrol", "takeover", str(index)) as admin:
        yield Cost()
        admin.kill()


OF_DAEMONS: tuple[Fault, ...] = (kill, stop, freeze, power_off, replace)
OF_CABLES: tuple[Fault, ...] = (cut, mute, deafen, lose_packets)
