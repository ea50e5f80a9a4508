import gc
import os
import shutil
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.compilation_cache import compilation_cache
from PIL import Image

from facepose_jax import default_head_model, default_recognizer, sface_recognizer
from facepose_jax.synthetic import random_head, random_photo

jax.config.update("jax_numpy_rank_promotion", "raise")
# Commands that tests start must not write to the user's own cache.
os.environ["FACEPOSE_COMPILED"] = ""
# No test may reach the real hub.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["MPLBACKEND"] = "agg"
# Compiling takes most of the tests' time, and these make it four times quicker. XLA_FLAGS=" "
# tests the code that users get.
QUICK = "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
OLDER_EMITTERS = " --xla_cpu_use_fusion_emitters=false" if jax.__version_info__ < (0, 11) else ""
os.environ.setdefault("XLA_FLAGS", QUICK + OLDER_EMITTERS)


# Tracing makes many objects, and the collector would walk JAX's caches again and again.
gc.set_threshold(200_000, 20, 100)


def pytest_sessionfinish():
    gc.freeze()


def pytest_report_header():
    return f"jax {jax.__version__}"


@pytest.fixture(scope="session", autouse=True)
def compile_once(tmp_path_factory):
    """The workers of one run, and the commands that they start, share what they compile."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    for name, value in {
        "jax_compilation_cache_dir": str(shared / "compiled"),
        "jax_persistent_cache_min_compile_time_secs": 0.2,
    }.items():
        jax.config.update(name, value)
        os.environ[name.upper()] = str(value)
    compilation_cache.reset_cache()


@pytest.fixture(scope="session")
def data():
    if "FACEPOSE_DATA" not in os.environ:
        pytest.skip("FACEPOSE_DATA does not name the folder of data sets")
    return Path(os.environ["FACEPOSE_DATA"])


@pytest.fixture(scope="module")
def sface(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACEPOSE_MODELS", str(data / "models"))
        yield sface_recognizer()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def graph():
    return default_recognizer().graph


@pytest.fixture(scope="session")
def shoot():
    """Renders (RGB photo, truth) of a numbered procedural person at a pose in degrees."""
    model, optimised = default_head_model(), {"xla_backend_optimization_level": 2}
    new_head = jax.jit(random_head, compiler_options=optimised)
    photo = jax.jit(random_photo, static_argnames="shape", compiler_options=optimised)

    @cache
    def head_of(person):
        return new_head(model, jax.random.key(1000 + person))

    @cache
    def shoot(person, pose, *, seed=0, share=0.38, variety=0.3):
        head = head_of(person)
        pose, key = jnp.radians(jnp.array(pose, jnp.float32)), jax.random.key(seed)
        return jax.device_get(
            photo(model, head, pose, key, shape=(216, 288), variety=variety, face_share=share)
        )

    return shoot


@pytest.fixture(scope="session")
def save_photo(shoot):
    def save_photo(path, person, pose, **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(255 * shoot(person, pose, **options)[0])).save(path, quality=92)
        return path

    return save_photo


@pytest.fixture(scope="session")
def save_video():
    """Encodes RGB frames in [0, 1] as a real H.264 file."""

    def save_video(path, frames, *, rotation=0, flip=False, aspect=1, options=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(path, "w", options=options) as container:
            stream = container.add_stream("libx264", 25, {"crf": "18", "preset": "veryfast"})
            stream.cctx.height, stream.cctx.width, _ = frames[0].shape
            stream.cctx.sample_aspect_ratio = Fraction(aspect)
            stream.set_display_rotation(rotation, hflip=flip)
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(np.uint8(255 * frame))))
            container.mux(stream.encode())
        return path

    return save_video


@pytest.fixture
def here(original, tmp_path, monkeypatch):
    """A copy of the module's `original` folder to work in."""
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
