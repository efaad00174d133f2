import pytest


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    """The `datasets` library, offline and with a cache of its own."""
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return datasets
