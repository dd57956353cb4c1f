"""The public data sets in the folder that SVMQP_DATA names."""

import gzip
import os
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer

import svmqp
from svmqp.arrays import dense

FOLDER = Path(os.environ["SVMQP_DATA"]) if os.environ.get("SVMQP_DATA") else None


def path(name: str) -> Path:
    if FOLDER is None:
        raise SystemExit(f"Set SVMQP_DATA to the folder that holds {name}.")
    return FOLDER / name


def table(name: str, **options: Any) -> tuple[Any, Any]:
    X, y = svmqp.read(path(name), **options)
    return dense(X), y


def reuters() -> tuple[Any, list[str], Any, list[str]]:
    """R8 as TF-IDF: training points and categories, then test points and categories."""
    parts = []
    for name in ("train", "test"):
        with gzip.open(path(f"r8-{name}-all-terms.txt.gz"), "rt", encoding="utf-8") as lines:
            parts.append(list(zip(*(line.split("\t", 1) for line in lines), strict=True)))
    (categories, texts), (test_categories, test_texts) = parts
    words = TfidfVectorizer().fit(texts)
    return words.transform(texts), list(categories), words.transform(test_texts), list(test_categories)
