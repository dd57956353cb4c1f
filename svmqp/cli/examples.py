from svmqp.cli.output import Outcome, table


def examples() -> Outcome:
    """List the problems that come with svmqp."""
    from svmqp.files.examples import EXAMPLES

    rows = [{"name": name, "about": e.about, "problem": e.svm.describe()} for name, e in EXAMPLES.items()]
    cells = [[name, type(e.svm).__name__, e.about] for name, e in EXAMPLES.items()]
    advice = "Use one as DATA: svmqp solve example:xor. Flags override its formulation."
    return Outcome({"examples": rows}, [table(["name", "formulation", "about"], cells, left=3), advice])
