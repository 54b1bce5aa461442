"""Selecting the networks to measure, by greedy D-optimal design."""

import random
from collections.abc import Iterator
from itertools import islice

import numpy as np

from archsearch.latency.cost_model import Costs, predict_cost
from archsearch.latency.features import Features, extract_features
from archsearch.latency.runtimes.interface import Network
from archsearch.latency.traces import trace_architecture
from archsearch.space.search_space import SearchSpace

_POOL_SIZE = 60
_CLASS_COUNTS = (1, 4, 4, 7, 20)


def extract_network_features(network: Network) -> Features:
    return extract_features(trace_architecture(network.architecture, network.classes).values())


def _sample_distinct_networks(space: SearchSpace, rng: random.Random) -> Iterator[tuple[Network, Features]]:
    seen, duplicate_count = set(), 0  # consecutive duplicates; as many as the pool holds mean that `space` is exhausted
    while duplicate_count < _POOL_SIZE:
        network = Network(architecture=space.sample_architecture(rng), classes=rng.choice(_CLASS_COUNTS))
        duplicate_count = duplicate_count + 1 if network in seen else 0
        if not duplicate_count:
            seen.add(network)
            yield network, extract_network_features(network)


def select_networks(space: SearchSpace, prior_costs: Costs, seed: int) -> Iterator[Network]:
    """Yield networks until `space` is exhausted, each the most informative of a random pool given its predecessors.

    Features are divided by the latency that `prior_costs` predicts, because the fit minimizes relative error.
    """
    samples = _sample_distinct_networks(space, random.Random(seed))
    initial = dict(islice(samples, _POOL_SIZE))
    names = sorted({name for features in initial.values() for name in features if features[name]})

    def to_vector(features: Features) -> np.ndarray:
        return np.array([features.get(name, 0) for name in names]) / predict_cost(prior_costs, features)

    column_rms = np.sqrt(np.square([to_vector(features) for features in initial.values()]).mean(0))
    pool = {network: to_vector(features) / column_rms for network, features in initial.items()}
    information_matrix = np.eye(len(names))  # a ridge of 1 keeps it invertible
    families: set[str] = set()  # that are already selected; each of the others has priority
    while pool:
        vectors = np.array(list(pool.values()))
        gains = (vectors * np.linalg.solve(information_matrix, vectors.T).T).sum(1)
        is_new_family = [network.architecture.family not in families for network in pool]
        best_index = int(np.lexsort((gains, is_new_family))[-1])
        information_matrix += np.outer(vectors[best_index], vectors[best_index])
        del pool[selected := list(pool)[best_index]]
        families.add(selected.architecture.family)
        yield selected
        # Two networks replace each selected one, so that the pool keeps growing.
        pool.update((network, to_vector(features) / column_rms) for network, features in islice(samples, 2))
