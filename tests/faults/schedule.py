"""What is broken when. A schedule is a list of episodes, and follows from its seed alone."""

import enum
import random
from collections.abc import Sequence
from dataclasses import dataclass

from . import faults
from .cluster import NODE_TIMEOUT_S
from .faults import Fault

HOUR_S = 3600
CLOCK_STEPS_S = (-24 * HOUR_S, -HOUR_S, -200, -20, 20, 200, HOUR_S, 24 * HOUR_S)
LASTING_S = NODE_TIMEOUT_S + 5


class Role(enum.Enum):
    """Hosts by what they do as an episode begins."""

    LEADER = "leader"
    FOLLOWER = "follower"
    WITNESS = "witness"
    LOGIN = "login host"
    RELAY = "relay"
    LEAF = "leaf"
    # In a federation, those above are of the first cluster.
    SECOND = "second cluster's controller"
    THIRD = "third cluster's controller"


VOTERS = (Role.LEADER, Role.FOLLOWER, Role.WITNESS)
OF_A_SITE = (*VOTERS, Role.LOGIN, Role.RELAY, Role.LEAF)
TARGETS = (Role.LEADER, Role.LEADER, Role.RELAY, *OF_A_SITE)
MEMBERS = ((Role.LEADER, Role.FOLLOWER), (Role.SECOND,), (Role.THIRD,))


@dataclass(frozen=True)
class Blow:
    fault: Fault
    target: Role
    seconds: float
    after: float = 0  # from the episode's start
    peers: tuple[Role, ...] = ()  # for the network; none means everybody
    amount: int = 0

    def __str__(self) -> str:
        peers = f" from {' and '.join(peer.value for peer in self.peers)}" if self.peers else ""
        amount = f" by {self.amount}" if self.amount else ""
        return f"{self.fault.__name__} {self.target.value}{peers}{amount}"


Episode = tuple[Blow, ...]


def must_go_on(episode: Episode) -> bool:
    """Whether the cluster has to serve users while it lasts: any one host but theirs may fail."""
    blow = episode[0]
    is_noticed = blow.target is Role.LEADER and Role.WITNESS in blow.peers
    return (
        len(episode) == 1
        and blow.target is not Role.LOGIN
        and (Role.LOGIN not in blow.peers or is_noticed)
        and blow.fault is not faults.lose_packets
    )


def draw_blow(chance: random.Random, target: Role, seconds: float, after: float = 0) -> Blow:
    choices = [*faults.OF_CABLES, faults.cut, faults.kill, faults.stop, faults.freeze]
    choices += [faults.move_clock]
    if target is not Role.LOGIN:  # the users and their commands are there
        choices += [faults.power_off, faults.fill_disk]
    if target is Role.FOLLOWER:
        choices += [faults.hand_control_to]
    fault = chance.choice(choices)
    peers: list[Role] = []
    if fault in faults.OF_CABLES and chance.random() < 0.5:
        others = [role for role in OF_A_SITE if role is not target]
        peers = chance.sample(others, chance.randint(1, 2))
    amounts: dict[Fault, int] = {
        faults.lose_packets: chance.choice((10, 30, 50)),
        faults.move_clock: chance.choice(CLOCK_STEPS_S),
    }
    return Blow(fault, target, round(seconds, 1), round(after, 1), (*peers,), amounts.get(fault, 0))


def draw_episode(chance: random.Random) -> Episode:
    shape = chance.random()
    if shape < 0.06:  # alone, since two lost disks may lose anything
        return (Blow(faults.replace, chance.choice((*VOTERS, Role.LEAF)), 3),)
    if shape < 0.35:
        return (draw_blow(chance, chance.choice(TARGETS), chance.uniform(0.2, 5)),)
    targets = VOTERS if shape < 0.65 else TARGETS
    return tuple(
        draw_blow(chance, chance.choice(targets), chance.uniform(0.2, 3.5), chance.uniform(0, 2.5))
        for _ in range(chance.randint(2, 4))
    )


def draw_lasting_episode(chance: random.Random) -> Episode:
    """Long enough for a tree to be rebuilt, and a node to be given up."""
    lasting = draw_blow(chance, chance.choice((Role.LEAF, *TARGETS)), LASTING_S)
    others = [
        draw_blow(chance, chance.choice(TARGETS), chance.uniform(1, 4), chance.uniform(0, 20))
        for _ in range(chance.randint(0, 2))
    ]
    return (lasting, *others)


@dataclass(frozen=True)
class Schedule:
    seed: int
    episodes: list[Episode]
    skew_s: int = 0  # each host's clock is off by up to this from the start
    is_federated: bool = False


def seeded(seed: int, episode_count: int) -> Schedule:
    chance = random.Random(seed)
    episodes = [draw_episode(chance) for _ in range(episode_count - 1)]
    episodes.insert(chance.randrange(episode_count), draw_lasting_episode(chance))
    return Schedule(seed, episodes, skew_s=chance.choice((0, HOUR_S)))


def sever(
    fault: Fault, member: int, others: Sequence[int], seconds: float, after: float = 0
) -> Episode:
    """Comes between the controllers of one member of a federation and those of some others."""
    peers = tuple(role for other in others for role in MEMBERS[other])
    amount = 30 if fault is faults.lose_packets else 0
    return tuple(Blow(fault, role, seconds, after, peers, amount) for role in MEMBERS[member])


def draw_federated_blows(chance: random.Random) -> Episode:
    seconds, after = round(chance.uniform(0.2, 4), 1), round(chance.uniform(0, 2.5), 1)
    shape = chance.random()
    if shape < 0.45:
        member, *others = chance.sample(range(len(MEMBERS)), chance.randint(2, 3))
        seconds *= chance.choice((1, 1, 4))  # long enough for the link to be given up
        return sever(chance.choice((faults.cut, *faults.OF_CABLES)), member, others, seconds, after)
    if shape < 0.9:
        fault = chance.choice((faults.kill, faults.kill, faults.freeze, faults.power_off))
        return (Blow(fault, chance.choice(MEMBERS)[0], seconds, after),)
    if shape < 0.95:
        return (Blow(faults.hand_control_to, Role.FOLLOWER, seconds, after),)
    return (Blow(faults.power_off, Role.LEAF, seconds, after),)


def seeded_federation(seed: int, episode_count: int) -> Schedule:
    chance = random.Random(seed)
    episodes = [
        tuple(blow for _ in range(chance.randint(1, 3)) for blow in draw_federated_blows(chance))
        for _ in range(episode_count)
    ]
    return Schedule(seed, episodes, skew_s=chance.choice((0, HOUR_S)), is_federated=True)


# The leader goes on hearing users for a while, and the follower takes over without what it said.
SPLIT = (Blow(faults.cut, Role.LEADER, 4, peers=(Role.FOLLOWER, Role.WITNESS)),)
# The leader stores what users ask, and its answers are lost; they ask the follower again.
LOST_ANSWERS = (
    Blow(faults.mute, Role.LEADER, 3, peers=(Role.LOGIN,)),
    Blow(faults.kill, Role.LEADER, 3, after=2),
)

# Schedules that are written by hand. The tour has a little of everything.
NAMED = {
    "split": Schedule(0, [SPLIT]),
    "lost_answers": Schedule(0, [LOST_ANSWERS]),
    # What once broke Sluice, and is not in the tour.
    "found": Schedule(
        0,
        [
            (Blow(faults.fill_disk, Role.LEAF, 5), Blow(faults.kill, Role.LEAF, 1, after=2)),
            (Blow(faults.fill_disk, Role.RELAY, 5),),
            (Blow(faults.stop, Role.LOGIN, 3),),
            (Blow(faults.cut, Role.LEADER, 3, peers=(Role.WITNESS, Role.LOGIN)),),
        ],
    ),
    "federation": Schedule(
        0,
        [
            sever(faults.cut, 1, (0, 2), 3),
            (Blow(faults.kill, Role.THIRD, 2), Blow(faults.kill, Role.SECOND, 1, after=1.5)),
            # A takeover, while the votes of one member arrive and its answers do not.
            (*sever(faults.deafen, 2, (0,), 3), Blow(faults.power_off, Role.LEADER, 4, after=0.5)),
        ],
        is_federated=True,
    ),
    "tour": Schedule(
        0,
        [
            (Blow(faults.power_off, Role.LEADER, 1),),
            SPLIT,
            (
                Blow(faults.kill, Role.RELAY, 1),
                Blow(faults.freeze, Role.WITNESS, 2),
                Blow(faults.lose_packets, Role.LEAF, 2, amount=30),
                Blow(faults.move_clock, Role.LEADER, 2.5, amount=-HOUR_S),
            ),
            (Blow(faults.move_clock, Role.FOLLOWER, 5, amount=HOUR_S), *LOST_ANSWERS),
            (Blow(faults.fill_disk, Role.LEADER, 2), Blow(faults.fill_disk, Role.LEAF, 2)),
        ],
    ),
}
