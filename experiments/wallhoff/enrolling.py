"""Section 3.1.3: the time to enrol by the joint network, and by synthesizing and then training."""

from functools import partial
from pathlib import Path

import jax

from experiments.findings import Findings, panels, table
from experiments.speed.timing import race
from experiments.wallhoff import sets, systems
from facepose_jax import hmm, profile
from facepose_jax.gallery import Hmms


def run(*_: str | Path | None) -> Findings:
    """The networks are untrained, which changes no time."""
    people, key = sets.rendered("held-out", 100), jax.random.key(0)
    frontals, profiles = jax.device_put((people.frontals.sides, people.looking_right()))
    common = systems.common_hmm(hmm.column_strips, profiles, systems.STATES)
    network = profile.untrained_synthesizer(key, profiles.mean(axis=0), target="profile")
    train = jax.jit(systems.enrol_synthesized, static_argnums=1)
    jobs = {
        "synthesize, then 5 iterations": partial(train, Hmms(common), hmm.column_strips, network),
        "joint": partial(jax.jit(systems.enrol_jointly), profile.untrained_joint(key, common)),
    }
    times = 1e3 * race(
        *(partial(job, frontals) for job in jobs.values()), items=len(frontals), rounds=15
    )
    figure, (axes,) = panels(["Enrolling 100 people"], "µs a person", "")
    axes.barh(list(jobs), times)
    rows = [[name, f"{t:.1f}", f"{times[0] / t:.1f}x"] for name, t in zip(jobs, times, strict=True)]
    return Findings(
        [table("Enrolling from mugshots", ["System", "µs a person", "Speed"], rows)], figure
    )
