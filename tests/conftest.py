import contextlib
import os

import pytest
from hypothesis import settings

from synmt.base.garbage import collect_rarely

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

# Two workers share two cores, and one thread gives the same sums on every run.
os.environ["OMP_NUM_THREADS"] = "1"
collect_rarely()


@pytest.fixture(scope="session", autouse=True)
def no_network_and_no_user_settings(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SYNMT_MIRROR", raising=False)
        patch.setenv("SYNMT_SOURCES", "mirror")
        patch.setenv("SYNMT_CACHE", str(home / "cache"))
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("DVC_NO_ANALYTICS", "1")
        patch.setenv("DVC_SITE_CACHE_DIR", str(home / "dvc"))
        patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
        yield


@pytest.fixture
def no_pickle():
    """A block in which torch is too old to unpickle safely, and unpickling fails the test."""
    import torch

    def refuse(*arguments, **options):
        pytest.fail("a pickle was loaded")

    @contextlib.contextmanager
    def block():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(torch, "__version__", torch.torch_version.TorchVersion("2.9.1"))
            for name in ("torch.load", "pickle.load", "pickle.loads"):
                patch.setattr(name, refuse)
            yield

    return block
