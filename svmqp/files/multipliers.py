"""A plain table of someone's multipliers."""

from svmqp.arrays import Array
from svmqp.errors import InputError
from svmqp.files.read import read_table
from svmqp.files.text import File

SPELLINGS = {"α": "alpha", "alphas": "alpha", "lambda": "alpha", "β": "beta", "alpha*": "alpha_star"}


def read_multipliers(file: File, encoding: str, task: str) -> dict[str, Array]:
    """`alpha` or `beta`, as `verify` takes them. Unnamed numbers are α, or for regression β."""
    table = read_table(file, encoding)
    names = [SPELLINGS.get(name.lower(), name.lower()) for name in table.names or ()]
    columns = {name: table.numbers([k])[:, 0] for k, name in enumerate(names) if name in SPELLINGS.values()}
    if "beta" in columns and ("alpha" not in columns or task == "regression"):
        return {"beta": columns["beta"]}
    if "alpha_star" in columns and "alpha" in columns:
        return {"beta": columns["alpha"] - columns["alpha_star"]}
    if "alpha" in columns:
        return {"alpha": columns["alpha"]}
    values = table.numbers(range(table.width))
    if 1 not in values.shape:
        raise InputError(
            f"{file} has {values.shape[1]} columns, and none is named alpha or beta. "
            "Give one column of multipliers, or name the one that holds them."
        )
    return {"beta" if task == "regression" else "alpha": values.ravel()}
