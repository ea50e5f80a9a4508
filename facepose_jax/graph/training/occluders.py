"""Each kind of occluder, as a function that gives the covered image and the occluder's opacity."""

import jax.numpy as jnp
from jaxtyping import Array

from facepose_jax.core.maths import smoothstep
from facepose_jax.core.random import RandomStream
from facepose_jax.graph.training.drawing import HeadView, Image, stripes

# Each side's name, and the sign of its x on the head.
_SIDES = ("right", -1.0), ("left", 1.0)


def _paint(under: tuple[Image, Image], opacity: Image, tone: Array) -> tuple[Image, Image]:
    image, mask = under
    return image + opacity * (tone - image), mask + opacity * (1 - mask)


def _shaded(view: HeadView, shadow: Image) -> tuple[Image, Image]:
    return view.image * (1 - shadow), jnp.zeros_like(view.image)


def sunglasses(stream: RandomStream, view: HeadView) -> tuple[Image, Image]:
    """Round, square, drop-shaped or wrap-around lenses: black, tinted or mirrored."""
    wide, tall = stream.uniform(0.16, 0.235), stream.uniform(0.11, 0.21)
    square, droop, wrap = stream.uniform(), stream.uniform(-0.1, 0.35), stream.uniform(0.05, 0.5)
    rim, drop = stream.log_uniform(0.005, 0.04), stream.uniform(-0.005, 0.05)
    frame = jnp.where(stream.chance(0.65), stream.uniform(0.02, 0.15), stream.uniform(0.2, 0.95))
    tint = jnp.where(
        stream.chance(0.75), stream.log_uniform(0.015, 0.18), stream.uniform(0.15, 0.7)
    )
    opacity, fade = (
        jnp.minimum(stream.uniform(0.7, 1.5), 1),
        stream.chance(0.3) * stream.uniform(0, 0.1),
    )
    reflection = stream.chance(0.55) * stream.uniform(0, 0.8) * view.background**2
    reflection += (
        stream.chance(0.35) * stream.uniform(0, 0.4) * smoothstep(view.waves(stream, 11.0), 0, 1.6)
    )
    glint, (glint_x, glint_y) = stream.chance(0.4) * stream.uniform(), stream.uniform(-0.6, 0.6, 2)
    glint_size, arm = stream.log_uniform(0.01, 0.12), rim * stream.uniform(0.5, 1) + 0.003

    drawn, inner_ends = _shaded(view, jnp.zeros_like(view.image)), []
    for side, sign in _SIDES:
        eye, outward = f"{side}_eye", jnp.array([sign * jnp.cos(wrap), 0, -jnp.sin(wrap)])
        middle = jnp.array([sign * (wide - 0.18), -drop, 0.09])
        hinge, inner = (
            view.node(eye, tuple(middle + jnp.array([0, 0.4 * tall, 0]) + end * wide * outward))
            for end in (0.95, -0.9)
        )
        inner_ends.append(inner)
        to_arm = view.to_segment(hinge, view.node(f"{side}_ear_top", (-sign * 0.05, -0.03, 0.1)))
        near = view.rotation[2, 0] * sign > -0.12
        drawn = _paint(drawn, near * view.inside(to_arm - arm), frame)

        u, v = view.on_plane(view.node(eye, tuple(middle)), outward, jnp.array([0.0, 1, 0]))
        u, v = u / wide, v / tall
        v *= 1 + droop * jnp.where(v < 0, -jnp.clip(u, -1, 1), 1)
        radius = jnp.sqrt(u * u + v * v)
        radius += square * (jnp.sqrt(jnp.sqrt(u**4 + v**4)) - radius)
        facing = view.rotation[2] @ jnp.array([sign * jnp.sin(wrap), 0, jnp.cos(wrap)]) > 0
        distance = jnp.where(facing, (radius - 1) * tall, 1)
        spot = glint * smoothstep((sign * u - glint_x) ** 2 + (v - glint_y) ** 2, glint_size, 0)
        clear = fade * smoothstep(v, 0.5, -1)
        drawn = _paint(drawn, (opacity - clear) * view.inside(distance), tint + reflection + spot)
        drawn = _paint(drawn, view.inside(jnp.abs(distance) - rim / 2), frame)
    bridge = view.inside(view.to_segment(*inner_ends) - arm)
    return _paint(drawn, (jnp.abs(view.rotation[2, 0]) < 0.9) * bridge, frame)


def face_mask(stream: RandomStream, view: HeadView) -> tuple[Image, Image]:
    """A pleated, cloth or cup-shaped mask with ear loops, at times worn below the nose."""
    slip = jnp.where(stream.chance(0.12), stream.uniform(0.15, 0.25), stream.uniform(-0.05, 0.06))
    bulge, wide, low = stream.uniform(0, 0.12), stream.uniform(-0.09, 0.04), stream.uniform(0, 0.1)
    corners = [
        view.node("nose_bridge", (0.0, -slip, 0.0)),
        view.node("nose_tip", (0.0, -jnp.maximum(slip, 0), 0.01)),
        view.node("upper_lip", (0.0, 0.0, bulge)),
        view.node("chin", (0.0, -low, bulge / 2)),
        view.node("chin", (0.0, -low - 0.02, -0.15)),
    ]
    loops = []
    for side, sign in _SIDES:
        top = view.node(f"{side}_cheekbone", (sign * wide, -0.03 - slip / 2, -0.03 - wide))
        bottom = view.node(f"{side}_jaw", (sign * wide, 0.0, -wide))
        cheek = view.node(f"{side}_cheek_outer", (sign * wide, -0.06, 0.12 - wide))
        corners += [top, bottom, cheek, view.node(f"{side}_chin", (0.0, -low, 0.0))]
        to_loops = jnp.minimum(
            view.to_segment(top, view.node(f"{side}_ear", (0.0, 0.13, 0.0))),
            view.to_segment(bottom, view.node(f"{side}_ear_lobe")),
        )
        loops.append(jnp.where(view.rotation[2, 0] * sign > -0.1, to_loops, 1))
    distance = view.to_hull(jnp.stack(corners)) - 0.015 + 0.006 * view.waves(stream, 9.0)

    tone = jnp.where(stream.chance(0.55), stream.uniform(0.6, 0.95), stream.log_uniform(0.03, 0.6))
    (across, up, _), _, _ = view.on_ellipsoid(
        view.node("upper_lip", (0.0, 0.0, -0.45)), jnp.array([0.6, 0.9, 0.55])
    )
    pleats = stripes(up * (1 + across * across), stream.uniform(0.08, 0.2))
    light = 1 + stream.chance(0.55) * stream.uniform(0.03, 0.18) * pleats
    light += stream.normal(0.25) * across + stream.uniform(0, 0.5) * up
    light += stream.normal(0.1) * smoothstep(distance, -0.045, -0.03)
    light += stream.chance(0.3) * stream.normal(0.12) * smoothstep(across, -0.01, 0.01)
    drawn = _shaded(view, stream.uniform(0, 0.3) * smoothstep(distance, 0.04, 0))
    strap = view.inside(jnp.minimum(*loops) - stream.uniform(0.004, 0.016))
    drawn = _paint(drawn, strap, jnp.where(stream.chance(0.5), tone, 0.85))
    return _paint(drawn, view.inside(distance), view.cloth(stream, tone) * light)


def hat(stream: RandomStream, view: HeadView) -> tuple[Image, Image]:
    """A knitted hat, helmet, cap or brimmed hat, with its shadow on the face."""
    radii = jnp.array([0.57, 0.6, 0.7]) * stream.uniform(1, 1.15) * stream.uniform(0.95, 1.1, 3)
    centre = view.node("nose_root", (0.0, stream.uniform(0.15, 0.3), -0.63))
    level, tilt = stream.uniform(-0.17, 0.12), stream.uniform(-0.05, 0.35)
    (across, up, ahead), depth, outline = view.on_ellipsoid(centre, radii)
    height = up - level - tilt * (ahead - 0.3) * 0.6
    crown = jnp.maximum(outline, -height)

    # A cap's peak is a narrow brim that is moved forwards.
    peak, brimmed = stream.chance(0.55), stream.chance(0.7)
    reach, curl = stream.uniform(0.12, 0.5), stream.uniform(-0.3, 0.3)
    forwards = jnp.array([0, 0.6 * tilt + curl / 2 - 0.1 * peak, 1])
    drop = level - 0.18 * tilt - 0.6 * (curl / 2 - 0.1 * peak)
    origin = centre + drop * jnp.stack([view.rotation[0, 1], -view.rotation[1, 1]])
    u, v = view.on_plane(origin, jnp.array([1.0, 0, 0]), forwards)
    wide, long = jnp.where(peak, 0.52, radii[0] + reach), jnp.where(peak, 0.6, radii[2] + reach)
    rim = jnp.sqrt((u / wide) ** 2 + ((v - peak * (0.2 + reach)) / long) ** 2) - 1
    turned = view.rotation[2]
    brim_depth = u * turned[0] + v * (turned @ forwards) + drop * turned[1]
    # Below the hat, the head hides the brim's far half.
    _, _, head = view.on_ellipsoid(view.node("nose_base", (0.0, 0.1, -0.5)), radii.at[1].set(0.8))
    hidden = jnp.where(outline < 0, brim_depth < depth - 0.05, (head < -0.05) & (brim_depth < 0))
    brim = brimmed * ~hidden * smoothstep(rim, 0.03, -0.03)

    tone = jnp.where(stream.chance(0.5), stream.log_uniform(0.03, 0.3), stream.uniform(0.3, 0.95))
    cloth = view.cloth(stream, tone)
    light = 1 + stream.normal(0.35) * across + stream.uniform(0, 0.4) * up
    light += stream.chance(0.3) * 0.15 * stripes(across, stream.uniform(0.05, 0.12))
    band = smoothstep(height - stream.uniform(0.06, 0.22), 0.01, -0.01)
    badge = (
        stream.chance(0.3) * (ahead > 0) * smoothstep(across**2 + (height - 0.25) ** 2, 0.02, 0.015)
    )
    surface = cloth * light * (1 + stream.chance(0.5) * stream.uniform(-0.8, 0.5) * band)
    surface += badge * (1 - view.background - surface)
    shadow = smoothstep(-height, 0.05 + brimmed * stream.uniform(0.1, 0.5), 0) * smoothstep(
        head, 0, -0.1
    )
    drawn = _shaded(view, stream.uniform(0.15, 0.8) * shadow)
    drawn = _paint(drawn, view.inside(crown), surface)
    return _paint(drawn, brim, cloth * stream.uniform(0.4, 1.1) * (1 + 0.2 * jnp.clip(u, -1, 1)))


def hand(stream: RandomStream, view: HeadView) -> tuple[Image, Image]:
    """An open hand or a fist with its forearm, reaching any visible node."""
    chances = jnp.cumsum(view.seen * (view.shape.nodes[:, 2] > 0) + 1e-6)
    target = view.points[jnp.searchsorted(chances[:-1], stream.uniform() * chances[-1])]
    # Most arms come from below, and from the side of the face that they touch.
    angle = stream.normal(0.7) - jnp.clip(2.5 * (target[0] - view.node("nose_base")[0]), -1, 1)
    size, spread, thumb = (
        stream.uniform(0.85, 1.25),
        stream.uniform(0, 0.2),
        2 * stream.chance(0.5) - 1,
    )
    extended = jnp.where(stream.chance(0.3), 0.3, stream.uniform(0.7, 1))

    def at(side: Array | float, ahead: Array | float) -> Array:
        cos, sin = size * jnp.cos(angle), size * jnp.sin(angle)
        ahead -= 0.25 * extended
        return target + jnp.stack([side * cos + ahead * sin, side * sin - ahead * cos])

    limbs = [(at(0, -0.5), at(stream.normal(0.4), -2.0), 0.17), (at(0, -0.36), at(0, -0.17), 0.23)]
    limbs.append((at(thumb * 0.15, -0.38), at(thumb * stream.uniform(0.25, 0.5), -0.05), 0.065))
    for finger, length in zip((-1.5, -0.5, 0.5, 1.5), (0.4, 0.5, 0.52, 0.45), strict=True):
        tip = at(
            finger * (0.11 + spread * extended / 2), length * extended * stream.uniform(0.8, 1)
        )
        limbs.append((at(finger * 0.11, -0.08), tip, 0.057))
    distance = jnp.full_like(view.image, jnp.inf)
    for start, end, radius in limbs:
        distance = jnp.minimum(distance, view.to_segment(start, end) - size * radius)

    gloved = stream.chance(0.15)
    tone = jnp.where(gloved, view.cloth(stream, stream.uniform(0.03, 0.9)), view.skin)
    light = stream.log_uniform(0.85, 1.45) * (1 + 0.07 * view.waves(stream, 5.0))
    light *= 1 - stream.uniform(0.15, 0.55) * smoothstep(distance, -0.05, 0.01)
    drawn = _shaded(
        view, stream.uniform(0, 0.5) * smoothstep(distance, stream.uniform(0.03, 0.15), 0)
    )
    return _paint(drawn, view.inside(distance), tone * light)
