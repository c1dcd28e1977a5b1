"""What a posterior keeps of each value of ρ, and normal mixtures over those."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._linalg import Array, product
from ..._reduction import Directions
from .family import Scales
from .integration import Solved
from .systems import Covariance


@dataclass(frozen=True)
class Node:
    """The normal posteriors at one ρ, which differ with the scale S only in their means."""

    u: float  # logit ρ
    weight: Array  # for each S. The weights of all the nodes add up to 1
    unit: Array  # S
    coordinates: Array  # of the means, in a row for each S
    covariance: Covariance

    @classmethod
    def of(cls, solved: Solved, scales: Scales) -> "Node":
        weight, covariance = solved.weight * scales.weight, solved.state.system.covariance
        return cls(solved.u, weight, scales.unit, scales.coordinates, covariance)

    @property
    def noise(self) -> float:
        """1 − ρ."""
        return float(special.expit(-self.u))

    def means(self, directions: Directions) -> Array:
        """In a row for each S."""
        of_kept, of_seen = np.hsplit(self.coordinates, [directions.kept.shape[1]])
        return product(of_kept, directions.kept.T) + product(of_seen, directions.seen.T)


class Components(NamedTuple):
    """Mixtures of normals, with a row for each component and a column for each mixture."""

    weight: Array  # one vector for all the mixtures, or a column for each
    location: Array
    variance: Array
    u: Array  # each component's logit ρ

    @classmethod
    def of(cls, nodes: Sequence[Node], directions: Directions) -> "Components":
        """On the scale of S times the liability."""
        location = [node.unit[:, None] * node.means(directions) for node in nodes]
        variance = [np.outer(n.unit**2, n.covariance.variances(directions)) for n in nodes]
        return cls(
            weight=np.concatenate([node.weight for node in nodes]),
            location=np.vstack(location),
            variance=np.vstack(variance),
            u=np.concatenate([np.full(len(node.unit), node.u) for node in nodes]),
        )
