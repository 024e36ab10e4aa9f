"""Sentence embeddings by a sentence-transformers model. That library is an extra, and is imported only to encode."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from tqdm import tqdm

from bench.errors import BenchError
from bench.features.attributes import Attributes
from bench.storage import digest, folder_hash, read_archive, write_archive

#: Its vector is stored with the data, and shows whether a name still stands for the same model.
_PROBE = "A new item has no history, but it has content."
_TEXTS_PER_FILE, _TEXTS_PER_STEP = 4096, 256


@lru_cache(maxsize=1)
def load_model(model: str) -> Any:
    """A name is downloaded from Hugging Face into that library's cache, unless it is there."""
    try:
        from sentence_transformers import SentenceTransformer
    except ModuleNotFoundError:
        raise BenchError("`embeddings` needs an extra: in a checkout, run pip install '.[embeddings]'") from None
    try:
        return SentenceTransformer(model, device="cpu")
    except (OSError, ValueError) as error:
        raise BenchError(f"cannot load the sentence-transformers model {model}: {error}") from None


def embed(model: str, texts: Sequence[str], caches: Sequence[Path] = ()) -> np.ndarray:
    """(texts, dimensions), with zeros for an empty text.

    A text that is in one of the folders `caches` is not encoded again. The others are added to the first folder, a file
    at a time, so that an interrupted call loses little.
    """
    name = digest(folder_hash(Path(model)) if Path(model).is_absolute() else model)
    keys = {text: hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32] for text in [_PROBE, *texts] if text}
    wanted, known = set(keys.values()), dict[str, np.ndarray]()
    for path in (path for cache in caches for path in sorted(cache.glob(f"{name}/*.npz"))):
        meta, arrays = read_archive(path, "embeddings")
        known |= {key: vector for key, vector in zip(meta["keys"], arrays["vectors"], strict=True) if key in wanted}
    # A batch is padded to its longest text.
    if missing := sorted((text for text, key in keys.items() if key not in known), key=lambda text: (-len(text), text)):
        encoder = load_model(model)
        with tqdm(desc="Embedding", total=len(missing), unit="text", mininterval=1) as bar:
            for some in _pieces(missing, _TEXTS_PER_FILE):
                vectors = []
                for step in _pieces(some, _TEXTS_PER_STEP):
                    vectors += list(encoder.encode(step, show_progress_bar=False).astype(np.float32))
                    bar.update(len(step))
                own = [keys[text] for text in some]
                known |= zip(own, vectors, strict=True)
                for cache in caches[:1]:
                    path = cache / name / f"{digest(own)}.npz"
                    write_archive(path, "embeddings", {"keys": own}, {"vectors": np.stack(vectors)})
    empty = np.zeros_like(known[keys[_PROBE]])
    return np.stack([known[keys[text]] if text else empty for text in texts])


def _pieces(texts: list[str], size: int) -> list[list[str]]:
    return [texts[start : start + size] for start in range(0, len(texts), size)]


@dataclass(frozen=True)
class Sentences:
    """Encodes all columns of text together."""

    model: str
    probe: list[float]
    caches: Sequence[Path] = field(default=(), metadata={"stored": False})

    @classmethod
    def fit(cls, model: str, caches: Sequence[Path]) -> Self:
        return cls(model, embed(model, [_PROBE], caches)[0].tolist(), caches)

    @property
    def names(self) -> list[str]:
        return [f"embedding[{dimension}]" for dimension in range(len(self.probe))]

    def transform(self, attributes: Attributes) -> np.ndarray:
        vectors = embed(self.model, [_PROBE, *attributes.texts], self.caches)
        same_size = len(vectors[0]) == len(self.probe)
        if not same_size or np.linalg.norm(vectors[0] - self.probe) > 1e-3 * np.linalg.norm(self.probe):
            raise BenchError(f"the model {self.model} has changed since the data was prepared: it gives other vectors")
        return vectors[1:]
