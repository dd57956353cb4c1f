from svmqp.cli.output import Outcome, table


def solvers() -> Outcome:
    """List the backends."""
    from svmqp.backends import backend, solvers
    from svmqp.backends.table import TABLE

    entries = [backend(name) for name in solvers()]
    rows = [{"name": e.name, "version": e.version(), "time_limit": e.honours_time} for e in entries]
    cells = [[row["name"], row["version"] or "-", "yes" if row["time_limit"] else "no"] for row in rows]
    parts = [table(["backend", "version", "time limit"], cells, left=3)]
    if missing := [entry for entry in TABLE if entry not in entries]:
        parts.append(f"Not installed: {', '.join(f'{e.name} (pip install {e.module})' for e in missing)}.")
    return Outcome({"solvers": rows}, parts)
